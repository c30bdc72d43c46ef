// The table of settings for the Python package, whose build asks for both forms.
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "lockstep/cli/commands.hpp"
#include "lockstep/cli/manual.hpp"
#include "lockstep/config/json.hpp"
#include "lockstep/core/build.hpp"

namespace lockstep {
namespace {

constexpr const char* kStubsStart =
    R"(# The keywords of each command. `lockstep settings --format pyi` writes this file.
import datetime
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

from ._values import Frame, PathLike

Value: TypeAlias = str | float | os.PathLike[str] | datetime.date | datetime.timedelta
Text: TypeAlias = Value | Iterable[Value] | Mapping[str, Value]
Repeated: TypeAlias = Text | Mapping[str, Any]
RepeatedFrames: TypeAlias = Frame
)";

/// A setting's type in the stubs: one of Python's own, or an alias that the stubs define.
std::string python_type(const Setting& setting) {
  const std::set<std::string> tables{
      "universe", "costs", "groups",    "holdings", "signals",
      "bars",     "join",  "cash-rate", "bounds",   "benchmark-weights"};
  const auto holds = [&]<class... T>() {
    return (std::holds_alternative<T*>(setting.field) || ...);
  };
  if (setting.is_switch()) return "bool";
  if (holds.operator()<int, std::int64_t, std::optional<int>>()) return "int";
  if (holds.operator()<double, std::optional<double>>()) return "float";
  if (holds.operator()<Bytes>()) return "int | str";
  if (holds.operator()<SideSize>()) return "float | str";
  if (tables.contains(setting.name)) return setting.is_list() ? "RepeatedFrames" : "Frame";
  if (setting.is_list() || setting.name == "sweep") return "Repeated";
  if (setting.is_output() || setting.name == "data") return "PathLike";
  if (setting.choices.empty()) return "Text";
  return fmt::format("Literal['{}{}']{}", fmt::join(setting.choices, "', '"),
                     setting.name == "portfolio" ? "', 'optimize" : "",
                     setting.bounds.most > 0 ? " | float" : "");
}

/// A name that several learners have comes once, with what it means to each.
Json python_rows(const Command& command) {
  CommandSettings fields;
  const SettingTable table = command.table(fields);
  Json all = Json::array();
  if (command.trains())
    all.push_back({{"name", "config"},
                   {"type", "PathLike"},
                   {"description", kConfigHelp},
                   {"aliases", Json::array()}});
  std::map<std::string, std::size_t> places;
  for (const SettingGroup& group : table) {
    for (const Setting& setting : group.settings) {
      const std::string description =
          (group.algos.empty() ? "" : fmt::format("{}: ", fmt::join(group.algos, ", "))) +
          setting.description();
      const auto [place, is_new] = places.emplace(setting.name, all.size());
      if (is_new)
        all.push_back({{"name", setting.name},
                       {"type", python_type(setting)},
                       {"description", ""},
                       {"aliases", Json::array()}});
      Json& row = all[place->second];
      if (group.is_listed)
        row["description"].get_ref<std::string&>() +=
            fmt::format("{}{}", is_new ? "" : "\n", description);
      for (const std::string& alias : setting.aliases) row["aliases"].push_back(alias);
    }
  }
  return all;
}

}  // namespace

std::string settings_json() {
  Json json{{"version", kVersion}};
  for (const Command& command : commands()) json["commands"][command.name] = python_rows(command);
  return json_text(json, 1) + "\n";
}

std::string python_stubs() {
  // The functions have these as parameters of their own.
  const std::set<std::string> apart{"train data",    "backtest data", "predict data",
                                    "import output", "synth output",  "export output"};
  std::string text = kStubsStart;
  for (const Command& command : commands()) {
    const Json settings = python_rows(command);
    if (command.name == "walk-forward" || settings.empty()) continue;
    text += fmt::format("\nclass {:c}{}(TypedDict, total=False):\n", std::toupper(command.name[0]),
                        command.name.substr(1));
    for (const Json& setting : settings) {
      std::vector names{setting.at("name").get<std::string>()};
      for (const Json& alias : setting.at("aliases")) names.push_back(alias);
      for (const std::string& name : names) {
        if (apart.contains(fmt::format("{} {}", command.name, name))) continue;
        std::string keyword = name;
        std::ranges::replace_if(
            keyword, [](char letter) { return letter == '-' || letter == '.'; }, '_');
        text += fmt::format("    {}{}: {} | None\n", keyword,
                            name == "from" || name == "lambda" ? "_" : "",
                            setting.at("type").get<std::string>());
      }
    }
  }
  return text;
}

}  // namespace lockstep
