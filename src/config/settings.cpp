#include "lockstep/config/settings.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/import/time_reader.hpp"

namespace lockstep {

namespace {

SettingTable own_table(TrainSettings& settings) {
  return table_for(setting_table(settings), settings.algo);
}

TrainSettings defaults_for(const SettingValues& values) {
  TrainSettings settings;
  if (values.contains("algo")) assign(setting_table(settings), "algo", values.at("algo"));
  assign_all(own_table(settings), find_algorithm(settings.algo).defaults(values));
  return settings;
}

/// The setting that takes this one's place, or null.
const char* replacement_of(const TrainSettings& settings, const std::string& name) {
  if (name == "folds" && settings.split.retrain_every > 0) return "retrain-every";
  return name == "test-fraction" && !settings.test_from.empty() ? "test-from" : nullptr;
}

}  // namespace

SettingValues walk_forward_defaults() {
  return {{"folds", "5"}, {"test-fraction", "0.5"}, {"validation-fraction", "0.1"}};
}

TrainSettings settings_of(const SettingValues& stored) {
  TrainSettings settings = defaults_for(stored);
  // Runs that do not store it were validated in one stretch.
  settings.learn.agent.validation_stretch = 0;
  assign_all(own_table(settings), stored);
  return settings;
}

std::vector<std::string> unused_settings(TrainSettings settings, const SettingValues& given) {
  const SettingTable table = own_table(settings);
  std::vector<std::string> notes;
  for (const auto& [name, text] : given) {
    if (settings_named(table, name).empty())
      notes.push_back(fmt::format("{} has no use for --{}", settings.algo, name));
    if (const char* other = replacement_of(settings, name))
      notes.push_back(fmt::format("--{} has no effect, as --{} takes its place", name, other));
  }
  for (const std::string& sweep : split_list(settings.sweep, ';')) {
    const auto swept =
        settings_named(table, canonical_name(boost::trim_copy(sweep.substr(0, sweep.find('=')))));
    if (!swept.empty() && given.contains(swept[0]->name))
      notes.push_back(
          fmt::format("--{} has no effect, as --sweep takes its place", swept[0]->name));
  }
  return notes;
}

std::optional<std::int64_t> time_named(const char* flag, const std::string& text,
                                       const Dataset& data) {
  if (text.empty()) return std::nullopt;
  if (const auto row = parse_integer(text); row && !data.has_time()) return row;
  if (const auto stamp = TimeReader("ymd").read(text); stamp && data.has_time()) return stamp->time;
  throw InputError(fmt::format(
      "{} must be {}, not {}", flag,
      data.has_time() ? "a time such as 2022-03-01" : "a row, as there is no /time", quote(text)));
}

SplitSettings split_settings(const TrainSettings& settings, const Dataset& data) {
  SplitSettings split = settings.split;
  split.test_start = time_named("--test-from", settings.test_from, data);
  return split;
}

TrainSettings resolve_settings(const SettingValues& stored, const SettingValues& given) {
  TrainSettings settings = stored.empty() ? defaults_for(given) : settings_of(stored);
  const SettingTable table = own_table(settings);
  for (const auto& [name, text] : given) {
    if (settings_named(table, name).empty()) continue;
    const Setting& setting = find_setting(table, name);
    const std::string before = setting.text();
    setting.assign(text);
    if (!stored.empty() && setting.scope == Setting::Scope::kRun && setting.text() != before &&
        replacement_of(settings, name) == nullptr) {
      throw InputError(fmt::format(
          "--resume cannot change --{}: the run has {}, not {}; --overwrite starts it again", name,
          before.empty() ? "none" : before, text));
    }
  }
  for (const char* name : {"data", "out"}) {
    if (find_setting(table, name).text().empty() &&
        (!settings.dry_run || name == std::string_view("data"))) {
      throw InputError(fmt::format("--{} is required", name));
    }
  }
  if (settings.split.retrain_every == 1) throw InputError("--retrain-every must be 2 or more");
  if (settings.resume && settings.overwrite) {
    throw InputError("--resume and --overwrite contradict each other");
  }
  return settings;
}

SettingValues stored_values(TrainSettings settings) {
  SettingValues values;
  for (const SettingGroup& group : own_table(settings)) {
    for (const Setting& setting : group.settings) {
      if (setting.scope != Setting::Scope::kCommand &&
          replacement_of(settings, setting.name) == nullptr)
        values[setting.name] = setting.text();
    }
  }
  return values;
}

}  // namespace lockstep
