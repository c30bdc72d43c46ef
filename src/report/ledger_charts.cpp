#include "lockstep/report/ledger_charts.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/market/labels.hpp"
#include "lockstep/report/chart.hpp"

namespace lockstep {
namespace {

Curve drawdown(const EquityCurves& curves, std::string name, std::string style) {
  Curve curve{std::move(name), std::move(style), curves.drawdown.extremes()};
  for (auto& [time, value] : curve.points) value = std::expm1(value);
  return curve;
}

}  // namespace

Chart small_chart(const ReportSource& source, std::string title) {
  Chart chart{std::move(title), {}, time_label(source.has_time), percent_label, 130};
  for (const Ledger::Fold& fold : std::span(source.ledger->folds).subspan(1))
    chart.marks.push_back(static_cast<double>(fold.first_time));
  return chart;
}

Curve mean_curve(std::string name, std::string style, const Outline& values, std::size_t most) {
  std::vector<Outline::Point> points = values.means(most).points;
  points.push_back({values.extremes().back()[0], points.back()[1]});
  return {std::move(name), std::move(style), std::move(points)};
}

Chart mean_chart(const ReportSource& source, const std::string& title, const Outline& values,
                 std::size_t most) {
  const std::int64_t together = values.means(most).together;
  Chart chart = small_chart(
      source, together > 1 ? fmt::format("{}, averaged over {} bars", title, together) : title);
  chart.curves = {mean_curve("", "own", values, most)};
  return chart;
}

std::string equity_charts(const ReportSource& source) {
  if (source.ledger == nullptr) return "";
  const Ledger& ledger = *source.ledger;
  Chart small = small_chart(source, "Drawdown");
  const Curve own{"model", "own", ledger.curves[kModel].equity.extremes()};
  const Curve held{ledger.portfolio ? "benchmark" : "buy-and-hold", "held",
                   ledger.curves[kBuyAndHold].equity.extremes()};
  Chart equity{"Equity", {}, small.x_label, growth_label, 290, small.marks, true};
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
  const std::string positions =
      ledger.portfolio ? ""
                       : svg_chart(mean_chart(source, "Net exposure, as a share of equity",
                                              ledger.exposure, kExposurePoints));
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
  Chart chart = mean_chart(source, "Rank IC", by_time, kSmoothPoints);
  chart.y_label = [](double value) { return fmt::format("{:.3g}", value); };
  std::string out = svg_chart(chart);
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

}  // namespace lockstep
