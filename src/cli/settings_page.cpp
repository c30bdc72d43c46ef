#include <fmt/ranges.h>

#include "lockstep/cli/manual.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "sections.hpp"

namespace lockstep {
namespace {

std::string tables_of(const SettingTable& table) {
  std::string page;
  for (const SettingGroup& group : table) {
    if (table.size() > 1) page += fmt::format("\n### {}\n", group.heading());
    page += "\n| setting | default | |\n|---|---|---|\n";
    for (const Setting& setting : group.settings) {
      std::vector<std::string> names{setting.name};
      names.insert(names.end(), setting.aliases.begin(), setting.aliases.end());
      page += fmt::format(
          "| `{}` | {} | {}{} |\n", fmt::join(names, "`, `"), setting.text(), setting.help,
          setting.choices.empty() ? "" : fmt::format(": `{}`", fmt::join(setting.choices, "`, `")));
    }
  }
  return page;
}

std::string defaults_row(const std::string& where, const SettingValues& values) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : values) {
    if (name != "portfolio") pairs.push_back(fmt::format("`{} = {}`", name, value));
  }
  return fmt::format("| {} | {} |\n", where, fmt::join(pairs, ", "));
}

std::string other_defaults() {
  std::string table = "\n### Other defaults\n\n| for | |\n|---|---|\n" +
                      defaults_row("`walk-forward`", walk_forward_defaults());
  const auto forecasters = [](const SettingValues& given, const DataTraits& data) {
    return learner_defaults({.output = Output::kPredictions}, given, data);
  };
  table += defaults_row("forecasters on bars", forecasters({}, {})) +
           defaults_row("forecasters with one account", forecasters({{"portfolio", "top"}}, {})) +
           defaults_row("forecasters on a table", forecasters({}, {.has_prices = false}));
  for (const Algorithm& algorithm : algorithms()) {
    if (!algorithm.on_bars.empty())
      table += defaults_row(fmt::format("`{}` on bars", algorithm.name), algorithm.on_bars);
    if (!algorithm.on_tables.empty())
      table += defaults_row(fmt::format("`{}` on a table", algorithm.name), algorithm.on_tables);
  }
  return table;
}

}  // namespace

std::string settings_page() {
  std::string page = R"(# Settings

`lockstep settings` writes this page. Each setting is a flag, as `--fee 0.001`. Those of `train` and
`walk-forward` are also keys of a `--config` file, as `fee = 0.001`, which flags override. Letter case, and `_` for
`-`, make no difference. `--switch=false` turns a switch off.
)";
  each_section([&](const Section& section) {
    page += fmt::format("\n## {}\n{}{}", section.title, tables_of(section.table),
                        section.command.trains() ? other_defaults() : "");
  });
  return page;
}

}  // namespace lockstep
