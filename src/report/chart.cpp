#include "lockstep/report/chart.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include "lockstep/data/timestamp.hpp"
#include "lockstep/report/html.hpp"

namespace lockstep {
namespace {

/// The side of the square in which a chart is drawn, before the page stretches it.
constexpr double kSide = 1000;
constexpr std::size_t kMostTicksAcross = 8;

struct Axis {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double from = 0;  ///< In the drawing, as is `to`.
  double to = 0;

  [[nodiscard]] double operator()(double value) const {
    return from + (to - from) * (value - low) / (high - low);
  }
};

Axis axis_of(const Chart& chart, int dimension, double from, double to) {
  Axis axis{.from = from, .to = to};
  for (const Curve& curve : chart.curves) {
    for (const auto& point : curve.points)
      axis = {std::min(axis.low, point.at(dimension)), std::max(axis.high, point.at(dimension)),
              from, to};
  }
  const double margin = axis.high > axis.low ? dimension * 0.04 * (axis.high - axis.low)
                                             : std::max(0.01, 0.01 * std::abs(axis.low));
  return {axis.low - margin, axis.high + margin, from, to};
}

/// Multiples of 1, 2 or 5 times a power of ten.
std::vector<double> round_ticks(double low, double high, int most) {
  double step = std::pow(10, std::floor(std::log10((high - low) / most)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= (high - low) / step > most ? factor : 1;
  std::vector<double> ticks;
  for (int i = 0; i <= most && (std::ceil(low / step) + i) * step <= high; ++i)
    ticks.push_back((std::ceil(low / step) + i) * step + 0.0);
  return ticks;
}

/// Round numbers over a narrow range, and otherwise powers of ten, or between them 2 and 5.
std::vector<double> logarithmic_ticks(double low, double high, int most) {
  using std::numbers::ln10;
  std::vector<double> ticks;
  if (high - low < ln10) {
    std::ranges::transform(round_ticks(std::exp(low), std::exp(high), most),
                           std::back_inserter(ticks), [](double tick) { return std::log(tick); });
  } else if (high - low < 3 * ln10) {
    for (int i = 0; i < 12; ++i)
      ticks.push_back((std::floor(low / ln10) + std::floor(i / 3.0)) * ln10 +
                      std::log(std::array{1, 2, 5}.at(i % 3)));
    std::erase_if(ticks, [&](double tick) { return tick < low || tick > high; });
  } else {
    for (const double power : round_ticks(low / ln10, high / ln10, most)) {
      if (power == std::round(power)) ticks.push_back(power * ln10);
    }
  }
  return ticks;
}

std::string polyline(const Curve& curve, const Axis& x, const Axis& y) {
  std::string points;
  for (auto first = curve.points.begin(); first != curve.points.end();) {
    const double column = std::floor(x((*first)[0]));
    const auto end =
        curve.is_whole ? first + 1
                       : std::find_if(first + 1, curve.points.end(),
                                      [&](const auto& point) { return x(point[0]) >= column + 1; });
    const auto [low, high] =
        std::minmax_element(first, end, [](const auto& a, const auto& b) { return a[1] < b[1]; });
    // A lone point is given twice, and so drawn as a dot.
    for (const auto point : {std::min(low, high), std::max(low, high)})
      points += fmt::format("{:.1f},{:.1f} ", x((*point)[0]), y((*point)[1]));
    first = end;
  }
  return fmt::format(R"(<polyline class="{}" points="{}"/>)", curve.style, points);
}

using Ticks = std::vector<std::pair<double, std::string>>;

/// The starts of years, or of quarters, months, weeks, days, hours or minutes: the finest that fit.
Ticks calendar_ticks(std::int64_t low, std::int64_t high) {
  Ticks ticks;
  for (const std::int64_t step :
       {kSecond, 10 * kSecond, kMinute, 5 * kMinute, 15 * kMinute, kHour, 3 * kHour, 6 * kHour,
        12 * kHour, kDay, 2 * kDay, kWeek, 2 * kWeek}) {
    if (std::cmp_greater_equal((high - low) / step, kMostTicksAcross)) continue;
    // Steps count from a Monday.
    for (std::int64_t time = low - ((low - 4 * kDay) % step + step) % step; time <= high;
         time += step) {
      const std::string text = format_time(time);
      if (time >= low)
        ticks.emplace_back(
            time, time % kDay == 0 ? text.substr(0, 10) : text.substr(11, step < kMinute ? 8 : 5));
    }
    return ticks;
  }
  const double months = static_cast<double>(high - low) / kYear * 12;
  int step = 600;
  for (const int finer : {240, 120, 60, 24, 12, 6, 3, 1})
    step = months / finer < kMostTicksAcross ? finer : step;
  for (std::int64_t date = day_of(low - 1) + 1; date * kDay <= high; ++date) {
    if (month_of(date) != month_of(date - 1) && month_of(date) % step == 0)
      ticks.emplace_back(date * kDay, format_time(date * kDay).substr(0, step < 12 ? 7 : 4));
  }
  return ticks;
}

Ticks ticks_across(const Chart& chart, const Axis& x) {
  if (!chart.x_label) return calendar_ticks(std::llround(x.low), std::llround(x.high));
  Ticks ticks;
  for (const double tick : round_ticks(x.low, x.high, kMostTicksAcross))
    ticks.emplace_back(tick, chart.x_label(tick));
  return ticks;
}

}  // namespace

Chart::Label time_label(bool has_time) {
  if (has_time) return {};
  return [](double row) { return fmt::format("{:.0f}", row); };
}

std::string growth_label(double log) {
  return std::abs(log) < 700 ? fmt::format("×{:.4g}", std::exp(log))
                             : fmt::format("×1e{:+.0f}", log / std::numbers::ln10);
}

std::string percent_label(double share) { return fmt::format("{:.4g}%", 100 * share); }

std::string svg_chart(const Chart& chart) {
  if (std::ranges::all_of(chart.curves, [](const Curve& curve) { return curve.points.empty(); }))
    return "";
  const Axis x = axis_of(chart, 0, 0, kSide);
  const Axis y = axis_of(chart, 1, kSide, 0);
  std::string legend;
  std::string lines;
  std::string labels;
  for (const double tick : (chart.is_logarithmic ? logarithmic_ticks : round_ticks)(
           y.low, y.high, std::max(chart.height / 36, 4))) {
    lines += fmt::format(R"(<path class="grid" d="M0,{:.1f}H{}"/>)", y(tick), kSide);
    labels += fmt::format(R"(<span class="y" style="top:{:.1f}%">{}</span>)", 100 * y(tick) / kSide,
                          escape(chart.y_label(tick)));
  }
  const Ticks ticks = ticks_across(chart, x);
  for (std::size_t i = 0; const auto& [tick, text] : ticks) {
    lines += fmt::format(R"(<path class="grid" d="M{:.1f},0V{}"/>)", x(tick), kSide);
    // A phone has room for half of the labels.
    labels += fmt::format(R"(<span class="x{}" style="left:{:.1f}%">{}</span>)",
                          ticks.size() > 4 && i++ % 2 == 1 ? " minor" : "", 100 * x(tick) / kSide,
                          escape(text));
  }
  for (const double mark : chart.marks) {
    if (mark > x.low && mark < x.high)
      lines += fmt::format(R"(<path class="mark" d="M{:.1f},0V{}"/>)", x(mark), kSide);
  }
  for (const Curve& curve : chart.curves) {
    lines += polyline(curve, x, y);
    if (!curve.name.empty())
      legend += fmt::format(R"( <span class="{}">{}</span>)", curve.style, escape(curve.name));
  }
  return fmt::format(
      R"(<figure><figcaption>{0}{1}</figcaption><div class="plot" style="height:{2}px">)"
      R"(<svg viewBox="0 0 {3} {3}" preserveAspectRatio="none" role="img" aria-label="{0}">{4}</svg>{5}</div></figure>)"
      "\n",
      escape(chart.title), legend, chart.height, kSide, lines, labels);
}

}  // namespace lockstep
