#include "lockstep/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

constexpr int kWidth = 960;
constexpr int kLeft = 72;
constexpr int kRight = 944;
constexpr int kTop = 10;
constexpr int kBelow = 26;
constexpr std::size_t kMostRows = 500;

constexpr const char* kStyle = R"(
:root { color-scheme: light dark; --own: #1667c9; --held: #c77700; --faint: #8884; }
@media (prefers-color-scheme: dark) { :root { --own: #6db1ff; --held: #f0a83c; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em; }
#verdict { font-size: 1.25em; border-left: 4px solid var(--own); padding-left: .8em; }
h1 { font-size: 1em; font-weight: normal; opacity: .7; overflow-wrap: anywhere; }
h2 { font-size: 1.15em; margin-top: 2em; }
figure { margin: 1.5em 0; } figcaption { font-weight: 600; }
figcaption span { font-weight: normal; margin-left: 1em; } figcaption span::before { content: "— "; font-weight: 900; }
svg { width: 100%; } text { font-size: 12px; fill: currentColor; }
polyline { fill: none; stroke: currentColor; stroke-width: 1.5; stroke-linejoin: round; stroke-linecap: round; }
.own { color: var(--own); } .held { color: var(--held); } .seen { color: #c0392b; }
polyline.thin { stroke-width: 1; opacity: .4; } span.thin { opacity: .6; }
.c0 { color: var(--own); } .c1 { color: #2e9e5b; } .c2 { color: #c0392b; } .c3 { color: #9b59b6; }
.c4 { color: #17a2b8; } .c5 { color: #d6569b; } .c6 { color: #8a8a2b; } .other { color: #888; }
.grid { stroke: var(--faint); } .mark { stroke: #888; stroke-dasharray: 3 4; }
.scroll { overflow-x: auto; } table { font-size: 13px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .6em; text-align: right; white-space: nowrap; border-bottom: 1px solid var(--faint); }
th { white-space: normal; vertical-align: bottom; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
.bars { display: inline-table; vertical-align: top; margin: 0 2em 1em 0; } .bars td { border: 0; }
.bars td:last-child { width: 110px; } .bars i { display: block; height: .8em; background: var(--own); }
.signed caption { text-align: left; font-size: 15px; font-weight: 600; white-space: nowrap; }
.signed td:last-child { width: 220px; background: linear-gradient(#888, #888) center / 1px 100% no-repeat; }
pre { columns: 17em; white-space: pre-wrap; overflow-wrap: anywhere; }
)";

struct Axis {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double from = 0;  ///< In pixels, as is `to`.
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

}  // namespace

std::string escape(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    out += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return out;
}

std::string html_opening(const std::string& title, const std::string& verdict) {
  return fmt::format(
      R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style>
<p id="verdict">{2}</p><h1>{0}</h1>
)",
      escape(title), kStyle, escape(verdict));
}

std::string html_list(const std::vector<std::string>& items) {
  std::string out;
  for (const std::string& item : items) out += fmt::format("<li>{}</li>\n", escape(item));
  return out.empty() ? out : "<ul>" + out + "</ul>\n";
}

std::string html_table(const TextTable& table) {
  std::string out = "<div class=\"scroll\"><table>";
  for (std::size_t i = 0; i < std::min(table.size(), kMostRows + 1); ++i) {
    out += "<tr>";
    for (const std::string& cell : table[i])
      out += fmt::format("<{0}>{1}</{0}>", i == 0 ? "th" : "td", escape(cell));
    out += "</tr>\n";
  }
  out += "</table></div>\n";
  if (table.size() > kMostRows + 1)
    out += fmt::format("<p>The JSON has the other {}.</p>\n", table.size() - kMostRows - 1);
  return out;
}

std::string html_bars(const NamedValues& shares) {
  std::string out = "<table class=\"bars\">";
  for (const auto& [name, share] : shares) {
    out += fmt::format(
        R"(<tr><td>{0}</td><td>{1:.1f}%</td><td><i style="width:{1:.1f}%"></i></td></tr>)",
        escape(name), 100 * share);
  }
  return out + "</table>\n";
}

std::string html_signed_bars(const std::string& title, const NamedValues& values,
                             const std::function<std::string(double)>& label) {
  double largest = std::numeric_limits<double>::min();
  for (const auto& [name, value] : values) largest = std::max(largest, std::abs(value));
  std::string out =
      fmt::format(R"(<table class="bars signed"><caption>{}</caption>)", escape(title));
  for (const auto& [name, value] : values) {
    const double width = 50 * std::abs(value) / largest;
    out += fmt::format(
        R"(<tr><td>{}</td><td>{}</td><td><i style="width:{:.1f}%;margin-left:{:.1f}%"></i></td></tr>)",
        escape(name), escape(label(value)), width, value < 0 ? 50 - width : 50);
  }
  return out + "</table>\n";
}

std::string html_section(const char* title, const std::string& body) {
  return body.empty() ? "" : fmt::format("<h2>{}</h2>\n{}", title, body);
}

std::string html_section(const char* title, const TextTable& table) {
  return html_section(title, table.empty() ? "" : html_table(table));
}

std::string time_label(double time, std::int64_t span, bool has_time) {
  if (!has_time) return fmt::format("{:.0f}", time);
  return format_time(std::llround(time)).substr(0, span > 10 * kDay ? 10 : 16);
}

std::string growth_label(double log) {
  return std::abs(log) < 700 ? fmt::format("×{:.4g}", std::exp(log))
                             : fmt::format("×1e{:+.0f}", log / std::numbers::ln10);
}

std::string svg_chart(const Chart& chart) {
  if (std::ranges::all_of(chart.curves, [](const Curve& curve) { return curve.points.empty(); }))
    return "";
  const int bottom = chart.height - kBelow;
  const Axis x = axis_of(chart, 0, kLeft, kRight);
  const Axis y = axis_of(chart, 1, bottom, kTop);
  std::string out = fmt::format("<figure><figcaption>{}", escape(chart.title));
  for (const Curve& curve : chart.curves) {
    if (!curve.name.empty())
      out += fmt::format(R"( <span class="{}">{}</span>)", curve.style, escape(curve.name));
  }
  out += fmt::format(R"(</figcaption><svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", kWidth,
                     chart.height, escape(chart.title));
  for (const double tick : (chart.is_logarithmic ? logarithmic_ticks : round_ticks)(
           y.low, y.high, std::max(bottom / 36, 4))) {
    out += fmt::format(
        R"(<path class="grid" d="M{0},{1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
        kLeft, y(tick), kRight, kLeft - 8, escape(chart.y_label(tick)));
  }
  for (int i = 0; i <= 4; ++i) {
    const double tick = std::lerp(x.low, x.high, i / 4.0);
    out += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="{}">{}</text>)", x(tick),
                       bottom + 18, std::array{"start", "middle", "middle", "middle", "end"}.at(i),
                       escape(chart.x_label(tick)));
  }
  for (const double mark : chart.marks)
    out += fmt::format(R"(<path class="mark" d="M{:.1f},{}V{}"/>)", x(mark), kTop, bottom);
  for (const Curve& curve : chart.curves) out += polyline(curve, x, y);
  return out + "</svg></figure>\n";
}

}  // namespace lockstep
