#include "lockstep/report/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <numeric>
#include "lockstep/config/json.hpp"
#include "lockstep/report/chart.hpp"
#include "lockstep/report/html.hpp"
#include "lockstep/report/score_tables.hpp"

namespace lockstep {
namespace {

using ComparedRun = RunComparison::Run;

constexpr std::size_t kRunsInColour = 7;
constexpr std::size_t kRunsDrawn = 40;

/// The runs, the highest Sharpe ratio first.
std::vector<const ComparedRun*> ranking_of(const RunComparison& comparison) {
  std::vector<const ComparedRun*> runs;
  for (const ComparedRun& run : comparison.runs) runs.push_back(&run);
  std::ranges::stable_sort(runs, std::greater(),
                           [](const ComparedRun* run) { return metric(run->measures, "sharpe"); });
  return runs;
}

std::vector<std::string> doubt_names(const ComparedRun& run) {
  std::vector<std::string> names;
  for (const Doubt& doubt : run.returns.evaluation.doubts) names.push_back(doubt.name);
  return names;
}

TextTable run_table(const RunComparison& comparison, bool is_wide) {
  const std::vector<const ComparedRun*> runs = ranking_of(comparison);
  std::vector<std::pair<std::string, Metrics>> rows;
  for (const ComparedRun* run : runs) rows.emplace_back(run->returns.path, run->measures);
  TextTable table = measures_table("run", rows, is_wide);
  table[0].insert(table[0].end(), {"Sharpe, 95% interval", "less the best's", "doubts"});
  for (std::size_t i = 0; const ComparedRun* run : runs) {
    const auto interval = [&](const std::string& key) {
      return fmt::format("{:.2f} to {:.2f}", metric(run->measures, key + "_low"),
                         metric(run->measures, key + "_high"));
    };
    std::vector<std::string>& row = table[++i];
    row.insert(row.end(), {interval("sharpe"), i == 1 ? "" : interval("sharpe_over_best"),
                           fmt::to_string(fmt::join(doubt_names(*run), ", "))});
  }
  return table;
}

TextTable settings_table(const RunComparison& comparison) {
  if (comparison.runs[0].settings.empty()) return {};
  TextTable table{{"run"}};
  for (const auto& [name, value] : comparison.runs[0].settings) table[0].push_back(name);
  for (const ComparedRun* run : ranking_of(comparison)) {
    table.push_back({run->returns.path});
    for (const auto& [name, value] : run->settings) table.back().push_back(value.value_or("-"));
  }
  return table;
}

std::string sharing_text(const RunComparison& comparison) {
  std::string text =
      fmt::format("The runs share {} unseen bars", comparison.runs[0].returns.times.size());
  if (const auto& [first, last] = comparison.period; !first.empty())
    text += fmt::format(", {} to {}", first, last);
  if (!comparison.overfitting_probability) return text + '.';
  return text + fmt::format(
                    ". The probability of overfitting is {:.2f}: so often, the best run on half of "
                    "them is no better than the median on the rest.",
                    *comparison.overfitting_probability);
}

Curve equity_of(const RunReturns& run, std::span<const double> returns, std::string name,
                std::string style) {
  EquityCurves curves;
  for (std::size_t i = 0; i < returns.size(); ++i) curves.add(run.times[i], 1 + returns[i]);
  return {std::move(name), std::move(style), curves.equity.extremes()};
}

std::string comparison_chart(const RunComparison& comparison) {
  const std::vector<const ComparedRun*> runs = ranking_of(comparison);
  const RunReturns& best = runs[0]->returns;
  Chart chart{.title = runs.size() > kRunsDrawn ? fmt::format("Equity of the best {}", kRunsDrawn)
                                                : "Equity",
              .x_label = time_label(best.has_time()),
              .y_label = growth_label,
              .height = 360,
              .is_logarithmic = true};
  chart.curves.push_back(equity_of(best, best.held, "buy-and-hold", "held"));
  for (std::size_t i = std::min(runs.size(), kRunsDrawn); i-- > 0;) {
    const RunReturns& run = runs[i]->returns;
    const char* other = i == kRunsInColour ? "others" : "";
    chart.curves.push_back(i < kRunsInColour
                               ? equity_of(run, run.own, run.path, fmt::format("c{}", i))
                               : equity_of(run, run.own, other, "other thin"));
  }
  return svg_chart(chart);
}

}  // namespace

std::string comparison_text(const RunComparison& comparison) {
  return fmt::format("{}\n{}{}\n{}\n", sharing_text(comparison),
                     table_text(run_table(comparison, false)),
                     table_text(settings_table(comparison)), comparison.sentence);
}

std::string comparison_json(const RunComparison& comparison) {
  Json runs = Json::array();
  for (const ComparedRun& run : comparison.runs) {
    Json own{{"path", run.returns.path}, {"algo", run.returns.algo}};
    own.update(to_json(run.measures));
    own.update({{"doubts", doubt_names(run)}, {"settings", Json::object()}});
    for (const auto& [name, value] : run.settings)
      own["settings"][name] = value ? Json(*value) : Json();
    runs.push_back(std::move(own));
  }
  const auto& [first, last] = comparison.period;
  const std::optional<double>& overfitting = comparison.overfitting_probability;
  const Json json{{"runs", runs},
                  {"best", comparison.runs[comparison.best].returns.path},
                  {"trials", comparison.trials},
                  {"bars", comparison.runs[0].returns.times.size()},
                  {"bars_per_year", comparison.bars_per_year},
                  {"first_time", first.empty() ? Json() : Json(first)},
                  {"last_time", last.empty() ? Json() : Json(last)},
                  {"expected_best_sharpe", comparison.expected_best_sharpe},
                  {"deflated_sharpe", comparison.deflated_sharpe},
                  {"overfitting_probability", overfitting ? Json(*overfitting) : Json()},
                  {"verdict", {{"skill", comparison.skill}, {"sentence", comparison.sentence}}}};
  return json_text(json, 2) + "\n";
}

std::string comparison_page(const RunComparison& comparison) {
  return html_opening(fmt::format("Lockstep: {} runs compared", comparison.runs.size()),
                      comparison.sentence) +
         fmt::format("<p>{}</p>\n", escape(sharing_text(comparison))) +
         comparison_chart(comparison) + html_section("Measures", run_table(comparison, true)) +
         html_section("Settings that differ", settings_table(comparison)) + "</html>\n";
}

}  // namespace lockstep
