#include "lockstep/report/portfolio_page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <map>
#include "lockstep/report/html.hpp"
#include "lockstep/report/ledger_charts.hpp"

namespace lockstep {
namespace {

std::string weight_text(double weight) {
  return fmt::format("{:+.2f}%", 100 * (std::abs(weight) < 5e-5 ? 0 : weight));
}

std::string holdings_section(const BookSummary& book) {
  if (book.time.empty()) return "";
  const std::string opening = fmt::format("<p>The rebalance of {} asked for {} positions.",
                                          book.time, book.holdings.size());
  if (book.holdings.empty()) return opening + "</p>\n";
  const bool has_drivers = std::ranges::any_of(
      book.holdings, [](const BookSummary::Holding& one) { return !one.drivers.empty(); });
  TextTable table{{"symbol", "weight", "signal", book.groups.empty() ? "" : "group",
                   has_drivers ? "features that moved its signal most" : ""}};
  std::vector<double> weights{0};
  for (std::size_t i = 0; i < book.holdings.size(); ++i) {
    const BookSummary::Holding& one = book.holdings[i];
    if ((one.weight > 0 ? i : book.holdings.size() - 1 - i) >= BookSummary::kExplainedOnASide)
      continue;
    std::vector<std::string> drivers;
    for (const auto& [feature, value] : one.drivers)
      drivers.push_back(fmt::format("{} {:+.2g}", feature, value));
    table.push_back({one.symbol, weight_text(one.weight),
                     std::isnan(one.signal) ? "" : fmt::format("{:+.3g}", one.signal), one.group,
                     fmt::to_string(fmt::join(drivers, " · "))});
    weights.push_back(one.weight);
  }
  const double largest = std::max(book.holdings.front().weight, -book.holdings.back().weight);
  return opening +
         (table.size() <= book.holdings.size()
              ? " These are the largest on each side; the JSON has all.</p>\n"
              : "</p>\n") +
         html_table(table, [&](std::size_t row, std::size_t column) {
           if (column > 2) return std::string(R"( class="text")");
           return row > 0 && column == 1 ? heat_attribute(weights[row], largest) : "";
         });
}

std::string group_table(std::span<const BookSummary::Group> groups) {
  if (groups.empty()) return "";
  TextTable table{{"group", "mean long", "mean short", "mean net", "newest net"}};
  std::vector<std::array<double, 4>> values;
  double largest = 0;
  for (const auto& [name, mean_long, mean_short, newest] : groups) {
    table.push_back({name.empty() ? "(none)" : name});
    for (const double value :
         values.emplace_back(std::array{mean_long, mean_short, mean_long + mean_short, newest})) {
      table.back().push_back(weight_text(value));
      largest = std::max(largest, std::abs(value));
    }
  }
  return "<figure><figcaption>Weights by group, as shares of equity</figcaption>" +
         html_table(table,
                    [&](std::size_t row, std::size_t column) {
                      return row > 0 && column > 0
                                 ? heat_attribute(values[row - 1].at(column - 1), largest)
                                 : "";
                    }) +
         "</figure>\n";
}

std::string exposure_chart(const ReportSource& source, const PortfolioRecord& record) {
  Chart chart = small_chart(source, "Exposure, as a share of equity");
  chart.curves = {
      mean_curve("gross: long plus short", "held", record.gross_exposures, kExposurePoints),
      mean_curve("net: long less short", "own", source.ledger->exposure, kExposurePoints)};
  chart.height = 170;
  return svg_chart(chart);
}

std::string volatility_chart(const ReportSource& source, const PortfolioRecord& record) {
  const auto volatility = [](Curve curve, double bars_per_year) {
    for (auto& [time, value] : curve.points) value = std::sqrt(value * bars_per_year);
    return curve;
  };
  Chart chart = small_chart(source, "Yearly volatility");
  chart.height = 170;
  if (record.expected_variance.count > 0)
    chart.curves.push_back(volatility(mean_curve("as the risk model expected", "held",
                                                 record.expected_variances, kSmoothPoints * 4),
                                      1));
  if (std::vector points = record.rolling_variances.extremes(); !points.empty())
    chart.curves.push_back(
        volatility({fmt::format("over the last {} bars", PortfolioRecord::kVolatilityWindow), "own",
                    std::move(points)},
                   source.ledger->bars_per_year()));
  const Range period = source.ledger->period;
  if (const std::optional<double> target = source.ledger->market.portfolio.target_volatility)
    chart.curves.push_back({"target",
                            "c1",
                            {{static_cast<double>(period.begin), *target},
                             {static_cast<double>(period.end), *target}}});
  return svg_chart(chart);
}

/// It reaches a little past the costs at which the gain ends.
std::string costs_chart(const ReportSource& source, const PortfolioRecord& record) {
  constexpr int kPoints = 50;
  constexpr double kMostMultiple = 10;
  if (metric(source.summary.evaluation.result.test, "costs") <= 0) return "";
  const auto sharpe = [&](double multiple) {
    return record.sharpe_at_costs(multiple) * std::sqrt(source.ledger->bars_per_year());
  };
  double most = 3;
  while (most < kMostMultiple && sharpe(most) > 0) ++most;
  Curve curve{"the same trades", "own"};
  for (int i = 0; i <= kPoints; ++i)
    curve.points.push_back({most * i / kPoints, sharpe(most * i / kPoints)});
  return svg_chart({"Sharpe ratio, by a multiple of the costs",
                    {curve, {"this run", "held dot", {{1, sharpe(1)}}}},
                    [](double multiple) { return fmt::format("×{:g}", multiple); },
                    [](double value) { return fmt::format("{:.3g}", value); },
                    170});
}

std::string attribution_bars(const Metrics& parts) {
  const std::map<std::string, std::string> names{{"market", "the market"},
                                                 {"symbols", "the symbols' own moves"},
                                                 {"cash", "interest on cash"}};
  NamedValues values;
  for (const auto& [key, value] : parts)
    values.emplace_back(names.contains(key) ? names.at(key) : key, value);
  return html_signed_bars("Parts of the total return", values, weight_text);
}

std::string return_charts(const ReportSource& source, const PortfolioRecord& record) {
  Chart excess = small_chart(source, "Returns less the benchmark's, summed");
  excess.curves = {{"", "own", record.excess_curve.extremes()}};
  Chart sides = small_chart(source, "Returns of each side, after costs, summed");
  sides.curves = {{"long", "own", record.side_curves[0].extremes()},
                  {"short", "held", record.side_curves[1].extremes()}};
  sides.height = 190;
  return (benchmark_of(source.ledger->whole.own.result(1)) == Benchmark::kCash
              ? ""
              : svg_chart(excess)) +
         (record.side_returns[1] != 0 ? svg_chart(sides) : "");
}

}  // namespace

std::string portfolio_sections(const ReportSource& source) {
  if (source.ledger == nullptr || !source.ledger->portfolio) return "";
  const PortfolioRecord& record = *source.ledger->portfolio;
  const Evaluation& evaluation = source.summary.evaluation;
  return html_section("Newest holdings", holdings_section(evaluation.book)) +
         html_section("Exposure and risk", exposure_chart(source, record) +
                                               volatility_chart(source, record) +
                                               group_table(evaluation.book.groups)) +
         html_section("Turnover and costs",
                      svg_chart(mean_chart(source, "Turnover in a bar, as a share of equity",
                                           record.turnover, kSmoothPoints)) +
                          costs_chart(source, record)) +
         html_section("Attribution",
                      attribution_bars(evaluation.attribution) + return_charts(source, record));
}

}  // namespace lockstep
