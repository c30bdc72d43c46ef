#include "lockstep/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMostRows = 500;

constexpr const char* kStyle = R"(
:root { color-scheme: light dark; --own: #1667c9; --held: #c77700; --faint: #8884; }
@media (prefers-color-scheme: dark) { :root { --own: #6db1ff; --held: #f0a83c; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em; }
#verdict { font-size: 1.25em; border-left: 4px solid var(--own); padding-left: .8em; }
h1 { font-size: 1em; font-weight: normal; opacity: .7; overflow-wrap: anywhere; }
h2 { font-size: 1.15em; margin-top: 2em; }
figure { margin: 1.5em 0; } figcaption, caption { text-align: left; font-size: 15px; font-weight: 600; }
figcaption span { display: inline-block; font-weight: normal; margin-left: 1em; } figcaption span::before { content: "— "; font-weight: 900; }
.plot { position: relative; margin: .6em 1.2em 2.2em 3.6em; } svg { display: block; width: 100%; height: 100%; overflow: visible; }
.plot span { position: absolute; font-size: 12px; white-space: nowrap; }
.y { right: calc(100% + 6px); transform: translateY(-50%); } .x { top: calc(100% + 4px); transform: translateX(-50%); }
polyline, path { fill: none; vector-effect: non-scaling-stroke; }
polyline { stroke: currentColor; stroke-width: 1.5; stroke-linejoin: round; stroke-linecap: round; }
.own { color: var(--own); } .held { color: var(--held); } .seen { color: #c0392b; }
polyline.thin { stroke-width: 1; opacity: .4; } span.thin { opacity: .6; } polyline.dot { stroke-width: 8; }
.c0 { color: var(--own); } .c1 { color: #2e9e5b; } .c2 { color: #c0392b; } .c3 { color: #9b59b6; }
.c4 { color: #17a2b8; } .c5 { color: #d6569b; } .c6 { color: #8a8a2b; } .other { color: #888; }
.grid { stroke: var(--faint); } .mark { stroke: #888; stroke-dasharray: 3 4; }
.scroll { overflow-x: auto; background: linear-gradient(to left, Canvas 2em, transparent) right / 3em 100% no-repeat local,
  linear-gradient(to left, #8888, transparent) right / 1em 100% no-repeat; }
table { font-size: 13px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .55em; text-align: right; white-space: nowrap; border-bottom: 1px solid var(--faint); }
th { white-space: normal; vertical-align: bottom; } .text { text-align: left; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
.scroll tr > :first-child { position: sticky; left: 0; background: Canvas; }
.bars { display: inline-table; vertical-align: top; margin: 0 2em 1em 0; } .bars td { border: 0; }
.bars td:first-child { white-space: normal; overflow-wrap: anywhere; }
.bars td:last-child { width: 110px; } .bars i { display: block; height: .8em; background: var(--own); }
.signed td:last-child { width: min(220px, 35vw); background: linear-gradient(#888, #888) center / 1px 100% no-repeat; }
pre { columns: 17em; white-space: pre-wrap; overflow-wrap: anywhere; }
@media (max-width: 600px) { body { margin-top: 1em; } #verdict { font-size: 1.05em; } .minor { display: none; }
  .bars { margin-right: 0; } .plot { max-height: 200px; } }
)";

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

std::string html_table(const TextTable& table, const CellAttributes& attributes) {
  std::string out = "<div class=\"scroll\"><table>";
  for (std::size_t row = 0; row < std::min(table.size(), kMostRows + 1); ++row) {
    out += "<tr>";
    for (std::size_t column = 0; column < table[row].size(); ++column)
      out += fmt::format("<{0}{1}>{2}</{0}>", row == 0 ? "th" : "td",
                         attributes ? attributes(row, column) : "", escape(table[row][column]));
    out += "</tr>\n";
  }
  out += "</table></div>\n";
  if (table.size() > kMostRows + 1)
    out += fmt::format("<p>The JSON has the other {}.</p>\n", table.size() - kMostRows - 1);
  return out;
}

std::string heat_attribute(double value, double scale) {
  constexpr double kDeepest = 0.55;
  return fmt::format(R"x( style="background:rgba({},{:.2f})")x",
                     value < 0 ? "214,69,51" : "38,140,200",
                     kDeepest * std::min(ratio(std::abs(value), scale), 1.0));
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

}  // namespace lockstep
