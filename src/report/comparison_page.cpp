// A comparison of runs, for a terminal and as a page.
#include <fmt/ranges.h>

#include <numeric>

#include "lockstep/eval/ledger.hpp"
#include "lockstep/report/compare.hpp"
#include "lockstep/report/html.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kRunsInColour = 7;
constexpr std::size_t kRunsDrawn = 40;

/// The runs' places, the best first.
std::vector<std::size_t> ranking_of(const Json& comparison) {
  const Json& runs = comparison.at("runs");
  std::vector<std::size_t> order(runs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return runs[i].at("sharpe").get<double>(); });
  return order;
}

TextTable run_table(const Json& comparison, bool is_wide) {
  std::vector<std::pair<std::string, Json>> rows;
  for (const std::size_t i : ranking_of(comparison))
    rows.emplace_back(comparison.at("runs")[i].at("path"), comparison.at("runs")[i]);
  TextTable table = measures_table("run", rows, is_wide);
  table[0].insert(table[0].end(), {"Sharpe, 95% interval", "less the best's", "doubts"});
  for (std::size_t i = 0; const auto& [path, run] : rows) {
    const auto interval = [&own = run](const std::string& key) {
      return fmt::format("{:.2f} to {:.2f}", own.at(key + "_low").get<double>(),
                         own.at(key + "_high").get<double>());
    };
    std::vector<std::string>& row = table[++i];
    row.insert(row.end(),
               {interval("sharpe"), i == 1 ? "" : interval("sharpe_over_best"),
                fmt::to_string(fmt::join(run.at("doubts").get<std::vector<std::string>>(), ", "))});
  }
  return table;
}

TextTable settings_table(const Json& comparison) {
  const Json& runs = comparison.at("runs");
  if (runs[0].at("settings").empty()) return {};
  TextTable table{{"run"}};
  for (const auto& item : runs[0].at("settings").items()) table[0].push_back(item.key());
  for (const std::size_t i : ranking_of(comparison)) {
    table.push_back({runs[i].at("path")});
    for (const Json& value : runs[i].at("settings"))
      table.back().push_back(value.is_null() ? "-" : value.get<std::string>());
  }
  return table;
}

std::string sharing_text(const Json& comparison) {
  std::string text = fmt::format("The runs share {} unseen bars", comparison.at("bars").dump());
  if (has(comparison, "first_time"))
    text += fmt::format(", {} to {}", comparison.at("first_time").get<std::string>(),
                        comparison.at("last_time").get<std::string>());
  if (!has(comparison, "overfitting_probability")) return text + '.';
  return text + fmt::format(
                    ". The probability of overfitting is {:.2f}: so often, the best run on half of "
                    "them is no "
                    "better than the median on the rest.",
                    comparison.at("overfitting_probability").get<double>());
}

Curve equity_of(const RunReturns& run, std::span<const double> returns, std::string name,
                std::string style) {
  EquityCurves curves;
  for (std::size_t i = 0; i < returns.size(); ++i) curves.add(run.times[i], 1 + returns[i]);
  return {std::move(name), std::move(style), curves.equity.extremes()};
}

std::string comparison_chart(const Json& comparison, std::span<const RunReturns> runs) {
  const std::vector<std::size_t> order = ranking_of(comparison);
  const RunReturns& best = runs[order[0]];
  Chart chart{.title = runs.size() > kRunsDrawn ? fmt::format("Equity of the best {}", kRunsDrawn)
                                                : "Equity",
              .x_label =
                  [&](double time) {
                    return time_label(time, best.times.back() - best.times.front(), best.has_time);
                  },
              .y_label = growth_label,
              .height = 360,
              .is_logarithmic = true};
  chart.curves.push_back(equity_of(best, best.held, "buy-and-hold", "held"));
  for (std::size_t i = std::min(runs.size(), kRunsDrawn); i-- > 0;) {
    const RunReturns& run = runs[order[i]];
    const char* other = i == kRunsInColour ? "others" : "";
    chart.curves.push_back(i < kRunsInColour
                               ? equity_of(run, run.own, run.path, fmt::format("c{}", i))
                               : equity_of(run, run.own, other, "other thin"));
  }
  return svg_chart(chart);
}

}  // namespace

std::string comparison_text(const Json& comparison) {
  return fmt::format("{}\n{}{}\n{}\n", sharing_text(comparison),
                     table_text(run_table(comparison, false)),
                     table_text(settings_table(comparison)),
                     comparison.at("verdict").at("sentence").get<std::string>());
}

std::string comparison_page(const Json& comparison, std::span<const RunReturns> runs) {
  return html_opening(fmt::format("Lockstep: {} runs compared", runs.size()),
                      comparison.at("verdict").at("sentence")) +
         fmt::format("<p>{}</p>\n", escape(sharing_text(comparison))) +
         comparison_chart(comparison, runs) +
         html_section("Measures", run_table(comparison, true)) +
         html_section("Settings that differ", settings_table(comparison)) + "</html>\n";
}

}  // namespace lockstep
