#include "lockstep/cli/manual.hpp"

#include <fmt/format.h>

#include "lockstep/run/algorithms.hpp"

namespace lockstep {
namespace {

std::string tables_of(const SettingTable& table) {
  std::string page;
  for (const SettingGroup& group : table) {
    if (table.size() > 1)
      page += fmt::format(
          "\n### {}{}\n", group.title,
          group.algos.empty() ? "" : fmt::format(" ({})", fmt::join(group.algos, ", ")));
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

template <class Settings>
std::string chapter(const char* title) {
  Settings settings;
  SettingTable table = setting_table(settings);
  // The market's settings stand once, under `train`.
  if (std::is_same_v<Settings, BacktestSettings>) table.pop_back();
  return fmt::format("\n## {}\n{}", title, tables_of(table));
}

std::string defaults_row(const char* where, const SettingValues& values) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : values) pairs.push_back(fmt::format("`{} = {}`", name, value));
  return fmt::format("| {} | {} |\n", where, fmt::join(pairs, ", "));
}

}  // namespace

std::string settings_page() {
  return "# Settings\n\n`lockstep settings` writes this page. Each setting is a flag, as `--fee "
         "0.001`. Those of `train` and\n"
         "`walk-forward` are also keys of a `--config` file, as `fee = 0.001`, which flags "
         "override. Letter case, and `_` for\n"
         "`-`, make no difference. `--switch=false` turns a switch off.\n" +
         chapter<TrainSettings>("train and walk-forward") +
         "\n### Other defaults\n\n| for | |\n|---|---|\n" +
         defaults_row("`walk-forward`", walk_forward_defaults()) +
         defaults_row("`dqn`", find_algorithm("dqn").defaults({})) +
         defaults_row("`gbdt` on bars", find_algorithm("gbdt").defaults({})) +
         defaults_row("`gbdt` on a table", find_algorithm("gbdt").defaults({{"label", "column"}})) +
         chapter<ImportSettings>("import") + chapter<SynthSettings>("synth") +
         chapter<BacktestSettings>("backtest, besides those of the market") +
         chapter<PredictSettings>("predict") + chapter<DoctorSettings>("doctor");
}

}  // namespace lockstep
