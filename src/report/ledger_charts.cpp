#include "lockstep/report/ledger_charts.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/market/labels.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kPositionPoints = 800;
/// For what is mostly noise from one bar to the next.
constexpr std::size_t kSmoothPoints = 60;

std::string percent(double share) { return fmt::format("{:.3g}%", 100 * share); }

Curve drawdown(const EquityCurves& curves, std::string name, std::string style) {
  Curve curve{std::move(name), std::move(style), curves.drawdown.extremes()};
  for (auto& [time, value] : curve.points) value = std::expm1(value);
  return curve;
}

/// Single bars would fill the chart with ink, so it shows means over a few.
Chart mean_chart(Chart chart, const char* title, const Outline& values, std::size_t most) {
  auto [together, points] = values.means(most);
  points.push_back({values.extremes().back()[0], points.back()[1]});
  chart.title = together > 1 ? fmt::format("{}, averaged over {} bars", title, together) : title;
  chart.curves = {{"", "own", points}};
  return chart;
}

/// Of shares over time, with a mark where each fold begins.
Chart small_chart(const ReportSource& source) {
  const Ledger& ledger = *source.ledger;
  Chart chart{
      .x_label = [span = ledger.last_time - ledger.folds[0].first_time, has_time = source.has_time](
                     double time) { return time_label(time, span, has_time); },
      .y_label = percent,
      .height = 150};
  for (const Ledger::Fold& fold : std::span(ledger.folds).subspan(1))
    chart.marks.push_back(static_cast<double>(fold.first_time));
  return chart;
}

}  // namespace

std::string equity_charts(const ReportSource& source) {
  if (source.ledger == nullptr) return "";
  const Ledger& ledger = *source.ledger;
  Chart small = small_chart(source);
  const Curve own{"model", "own", ledger.curves[kModel].equity.extremes()};
  const Curve held{"buy-and-hold", "held", ledger.curves[kBuyAndHold].equity.extremes()};
  Chart equity{"Equity", {}, small.x_label, growth_label, 320, small.marks, true};
  for (const EquityCurves& member : ledger.member_curves)
    equity.curves.push_back(
        {equity.curves.empty() ? "seeds" : "", "own thin", member.equity.extremes()});
  equity.curves.insert(equity.curves.end(), {held, own});
  if (source.seen) {
    Curve seen{"bars that it was trained on", "seen", own.points};
    std::erase_if(seen.points, [&](const auto& point) {
      return point[0] < static_cast<double>(source.seen->begin) ||
             point[0] >= static_cast<double>(source.seen->end);
    });
    if (!seen.points.empty()) equity.curves.push_back(seen);
  }
  const std::string positions = svg_chart(
      mean_chart(small, "Position, as a share of equity", ledger.exposure, kPositionPoints));
  small.title = "Drawdown";
  small.curves = {drawdown(ledger.curves[kBuyAndHold], held.name, held.style),
                  drawdown(ledger.curves[kModel], own.name, own.style)};
  return svg_chart(equity) + svg_chart(small) + positions;
}

std::string prediction_charts(const ReportSource& source) {
  if (source.ledger == nullptr || !source.ledger->information ||
      source.ledger->information->rank_ics.empty())
    return "";
  const Information& information = *source.ledger->information;
  Outline by_time;
  Outline summed;
  for (double sum = 0; const auto& [time, rank_ic] : information.rank_ics) {
    by_time.add({time, rank_ic});
    summed.add({time, sum += rank_ic});
  }
  Chart chart = small_chart(source);
  chart.y_label = [](double value) { return fmt::format("{:.3g}", value); };
  std::string out = svg_chart(mean_chart(chart, "Rank IC", by_time, kSmoothPoints));
  chart.title = "Rank IC, summed over time";
  chart.curves = {{"", "own", summed.extremes()}};
  NamedValues by_horizon;
  for (const int bars : Information::kHorizons)
    by_horizon.emplace_back(fmt::format("{} bar{}", bars, bars > 1 ? "s" : ""),
                            information.by_horizon.at(by_horizon.size()).mean());
  out += svg_chart(chart) + html_signed_bars("Rank IC by horizon", by_horizon, [](double value) {
           return fmt::format("{:+.4f}", value);
         });
  if (information.by_quantile[0].count == 0) return out;
  NamedValues by_quantile;
  for (const char* name : {"lowest fifth", "second", "third", "fourth", "highest fifth"})
    by_quantile.emplace_back(name, information.by_quantile.at(by_quantile.size()).mean());
  return out + html_signed_bars(
                   "Mean outcome by quantile of the prediction, before costs", by_quantile,
                   [](double value) { return fmt::format("{:+.1f} bp", kBasisPoints * value); });
}

std::string portfolio_charts(const ReportSource& source) {
  if (source.ledger == nullptr || !source.ledger->portfolio) return "";
  const Ledger& ledger = *source.ledger;
  const PortfolioRecord& record = *ledger.portfolio;
  Chart excess = small_chart(source);
  excess.title = "Returns less those of buy-and-hold, summed";
  excess.curves = {{"", "own", record.excess_curve.extremes()}};
  Chart sides = small_chart(source);
  sides.title = "Returns of each side, after costs, summed";
  sides.curves = {{"long", "own", record.side_curves[0].extremes()},
                  {"short", "held", record.side_curves[1].extremes()}};
  sides.height = 220;
  const bool has_shorts = record.side_returns[1] != 0;
  return (benchmark_of(ledger.whole.own.result(1)) == Benchmark::kCash ? "" : svg_chart(excess)) +
         (has_shorts ? svg_chart(sides) : "") +
         (has_shorts
              ? svg_chart(mean_chart(small_chart(source),
                                     "Long and short positions together, as a share of equity",
                                     record.gross_exposures, kPositionPoints))
              : "") +
         svg_chart(mean_chart(small_chart(source), "Turnover in a bar, as a share of equity",
                              record.turnover, kSmoothPoints));
}

}  // namespace lockstep
