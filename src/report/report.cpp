#include "lockstep/report/report.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/market/labels.hpp"
#include "lockstep/report/html.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kFeaturesShown = 20;
constexpr std::size_t kPositionPoints = 800;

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
.grid { stroke: var(--faint); } .mark { stroke: #888; stroke-dasharray: 3 4; }
.scroll { overflow-x: auto; } table { font-size: 13px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .6em; text-align: right; white-space: nowrap; border-bottom: 1px solid var(--faint); }
th { white-space: normal; vertical-align: bottom; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
.bars { display: inline-table; vertical-align: top; margin: 0 2em 1em 0; } .bars td { border: 0; }
.bars td:last-child { width: 110px; } .bars i { display: block; height: .8em; background: var(--own); }
pre { columns: 17em; white-space: pre-wrap; overflow-wrap: anywhere; }
)";

std::string section(const char* title, const std::string& body) {
  return body.empty() ? "" : fmt::format("<h2>{}</h2>\n{}", title, body);
}
std::string section(const char* title, const TextTable& table) {
  return section(title, table.empty() ? "" : html_table(table));
}
std::string percent(double share) { return fmt::format("{:.3g}%", 100 * share); }

Curve drawdown(const EquityCurves& curves, std::string name, std::string style) {
  Curve curve{std::move(name), std::move(style), curves.drawdown.extremes()};
  for (auto& [time, value] : curve.points) value = std::expm1(value);
  return curve;
}

/// Single bars would fill the chart with ink, so it shows means over a few.
Chart position_chart(const Ledger& ledger, Chart chart) {
  const auto [together, points] = ledger.exposure.means(kPositionPoints);
  Curve net{"", "own", points};
  net.points.push_back({static_cast<double>(ledger.last_time), points.back()[1]});
  chart.title = together > 1
                    ? fmt::format("Position, as a share of equity, averaged over {} bars", together)
                    : "Position, as a share of equity";
  chart.curves = {net};
  return chart;
}

std::string equity_charts(const ReportSource& source) {
  if (source.ledger == nullptr) return "";
  const Ledger& ledger = *source.ledger;
  const std::size_t letters = ledger.last_time - ledger.folds[0].first_time > 10 * kDay ? 10 : 16;
  Chart small{.x_label =
                  [&](double time) {
                    return source.has_time ? format_time(std::llround(time)).substr(0, letters)
                                           : fmt::format("{:.0f}", time);
                  },
              .y_label = percent,
              .height = 150};
  for (const Ledger::Fold& fold : std::span(ledger.folds).subspan(1))
    small.marks.push_back(static_cast<double>(fold.first_time));
  const Curve own{"model", "own", ledger.curves[kModel].equity.extremes()};
  const Curve held{"buy-and-hold", "held", ledger.curves[kBuyAndHold].equity.extremes()};
  Chart equity{"Equity",
               {},
               small.x_label,
               [](double log) {
                 return std::abs(log) < 700 ? fmt::format("×{:.4g}", std::exp(log))
                                            : fmt::format("×1e{:+.0f}", log / std::numbers::ln10);
               },
               320,
               small.marks,
               true};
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
  const std::string positions = svg_chart(position_chart(ledger, small));
  small.title = "Drawdown";
  small.curves = {drawdown(ledger.curves[kBuyAndHold], held.name, held.style),
                  drawdown(ledger.curves[kModel], own.name, own.style)};
  return svg_chart(equity) + svg_chart(small) + positions;
}

std::string learning_chart(const ReportSource& source) {
  if (source.metrics.empty()) return "";
  const Json& first = source.metrics[0].at(0);
  const std::string key = std::next(first.find("steps")).key();
  const double unit = key == "reward" ? kBasisPoints : 1;
  const bool is_many = source.summary.value("folds", 1) * source.summary.value("seeds", 1) > 1;
  Chart chart{key == "reward"
                  ? "Log return, in basis points a bar, by iteration; training includes exploration"
                  : key + ", by round",
              {},
              [](double iteration) { return fmt::format("{:.0f}", iteration); },
              [](double value) { return fmt::format("{:.5g}", value); }};
  for (const std::vector<Json>& lines : source.metrics) {
    const bool is_first = chart.curves.empty();
    Curve training{is_first ? "training" : "", is_many ? "held thin" : "held"};
    Curve validation{is_first ? "validation" : "", is_many ? "own thin" : "own"};
    for (const Json& line : lines) {
      const double iteration = line.at("iteration");
      training.points.push_back({iteration, unit * line.value(key, 0.0)});
      if (has(line, "validation"))
        validation.points.push_back({iteration, unit * line.at("validation").value(key, 0.0)});
    }
    chart.curves.insert(chart.curves.end(), {training, validation});
  }
  return svg_chart(chart);
}

std::string action_mix(const Json& orders) {
  const std::vector<double> counts = orders.at("by_action");
  double total = orders.at("none");
  for (const double count : counts) total += count;
  const auto by_factor = [&](int stride, const std::vector<std::string>& names) {
    std::vector<std::pair<std::string, double>> shares(names.size());
    for (int action = 0; action < kActions; ++action) {
      const std::size_t value = action / stride % names.size();
      shares[value] = {names[value], shares[value].second + counts[action] / total};
    }
    return html_bars(shares);
  };
  return by_factor(kExposureStride, {"short", "half short", "flat", "half long", "long"}) +
         by_factor(kTypeStride, {"market", "passive limit", "immediate-or-cancel"}) +
         by_factor(1, {"a third of the gap", "two thirds", "all of it"});
}

std::string importance(const Json& features) {
  std::vector<std::pair<std::string, double>> shares;
  for (std::size_t i = 0; i < std::min(features.size(), kFeaturesShown); ++i)
    shares.emplace_back(features[i].at("name"), features[i].at("gain"));
  return shares.empty() ? "<p>The trees have no splits.</p>" : html_bars(shares);
}

std::string opening(const Json& summary) {
  if (has(summary, "verdict")) return summary.at("verdict").at("sentence");
  if (!has(summary, "closes_only")) return "The study has stopped early, and has no result yet.";
  if (has(summary, "test"))
    return "These trees were scored on the held-out rows of a plain table, and made no trades.";
  return "This run has no test window, so nothing here tells its result from luck.";
}

}  // namespace

void write_report(const std::filesystem::path& path, const ReportSource& source) {
  const Json& summary = source.summary;
  const std::string title = escape(
      fmt::format("Lockstep: {} on {}", source.settings.at("algo"), source.settings.at("data")));
  std::string page = fmt::format(
      R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style>
<p id="verdict">{2}</p><h1>{0}</h1>
)",
      title, kStyle, escape(opening(summary)));
  if (const TextTable overall = overall_table(summary, true); !overall.empty())
    page += html_table(overall);
  page += fmt::format("<p>{}</p>\n", escape(fmt::to_string(fmt::join(remarks_on(summary), " ")))) +
          equity_charts(source);
  page += section("Folds", fold_table(summary, true)) + section("Trials", trial_table(summary)) +
          section("Seeds", seed_table(summary, true));
  page += section("Symbols", symbol_table(summary)) + section("Learning", learning_chart(source));
  if (has(summary, "importance")) {
    page += section("Features, by their share of the gain", importance(summary.at("importance")));
  } else if (has(summary, "orders")) {
    page += section("Actions", action_mix(summary.at("orders")));
  }
  std::string settings;
  for (const auto& [name, value] : source.settings)
    settings += value.empty() ? "" : fmt::format("{} = {}\n", name, value);
  const std::string fingerprint =
      has(summary, "fingerprint")
          ? fmt::format("<p>Fingerprint <code>{}</code>, {} kernels, Lockstep {}.</p>",
                        summary.value("fingerprint", ""), summary.value("kernels", ""),
                        summary.value("lockstep_version", ""))
          : "";
  write_text_file(path, page +
                            section("Configuration",
                                    fmt::format("{}<pre>{}</pre>", fingerprint, escape(settings))) +
                            "</html>\n");
}

}  // namespace lockstep
