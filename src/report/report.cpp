#include "lockstep/report/report.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "lockstep/core/pending_file.hpp"
#include "lockstep/market/labels.hpp"
#include "lockstep/report/ledger_charts.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kFeaturesShown = 20;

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

/// A histogram of the surrogates' Sharpe ratios, and a line at the real one.
std::string luck_chart(const Json& summary) {
  if (!has(summary, "luck") || summary.at("luck").at("sharpes").empty()) return "";
  const std::vector<double> sharpes = summary.at("luck").at("sharpes");
  const double real = summary.at("test").at("sharpe");
  const double low = std::min(std::ranges::min(sharpes), real) - 0.1;
  const double high = std::max(std::ranges::max(sharpes), real) + 0.1;
  std::vector<double> counts(sharpes.size() < 100 ? 30 : 60);
  const double width = (high - low) / static_cast<double>(counts.size());
  for (const double sharpe : sharpes) ++counts.at(static_cast<std::size_t>((sharpe - low) / width));
  Curve bars{"surrogates", "held"};
  for (double left = low; const double count : counts) {
    bars.points.insert(bars.points.end(),
                       {{left, 0}, {left, count}, {left + width, count}, {left + width, 0}});
    left += width;
  }
  bars.is_whole = true;
  return svg_chart(
      {"Markets with no edge, by the Sharpe ratio of the same study on each",
       {bars, {"real bars", "own", {{real, 0}, {real, std::ranges::max(counts)}}}},
       [](double sharpe) { return fmt::format("{:.2f}", sharpe); },
       [](double count) { return count == std::round(count) ? fmt::format("{:.0f}", count) : ""; },
       200});
}

std::string action_mix(const Json& orders) {
  const std::vector<double> counts = orders.at("by_action");
  double total = orders.at("none");
  for (const double count : counts) total += count;
  const auto by_factor = [&](int stride, const std::vector<std::string>& names) {
    NamedValues shares(names.size());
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
  NamedValues shares;
  for (std::size_t i = 0; i < std::min(features.size(), kFeaturesShown); ++i)
    shares.emplace_back(features[i].at("name"), features[i].at("gain"));
  return shares.empty() ? "<p>The trees have no splits.</p>" : html_bars(shares);
}

std::string permutations(const Json& features, bool is_trees) {
  NamedValues values;
  for (std::size_t i = 0; i < std::min(features.size(), kFeaturesShown); ++i) {
    const Json& error = features[i].at("standard_error");
    const bool is_clear =
        error.is_number() && features[i].at("importance") > 2 * error.get<double>();
    values.emplace_back(features[i].at("name").get<std::string>() + (is_clear ? " *" : ""),
                        features[i].at("importance"));
  }
  return html_signed_bars(is_trees ? "Rise in the loss" : "Fall in the yearly log return", values,
                          [](double value) { return fmt::format("{:+.3g}%", 100 * value); }) +
         "<p>A star marks more than two standard errors. Features that are alike stand in for each "
         "other.</p>";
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
  std::string page = html_opening(fmt::format("Lockstep: {} on {}", source.settings.at("algo"),
                                              source.settings.at("data")),
                                  opening(summary)) +
                     html_list(doubt_sentences(summary));
  if (const TextTable overall = overall_table(summary, true); !overall.empty())
    page += html_table(overall);
  page += fmt::format("<p>{}</p>\n", escape(fmt::to_string(fmt::join(remarks_on(summary), " ")))) +
          equity_charts(source);
  page += html_section("Luck", luck_chart(summary)) +
          html_section("Returns by month", month_table(summary)) +
          html_section("Predictions", prediction_charts(source)) +
          html_section("The portfolio", portfolio_charts(source)) +
          html_section("Largest contributors", contributor_table(summary));
  page += html_section("Folds", fold_table(summary, true)) +
          html_section("Trials", trial_table(summary)) +
          html_section("Seeds", seed_table(summary, true));
  page += html_section("Symbols", symbol_table(summary)) +
          html_section("Learning", learning_chart(source));
  if (has(summary, "importance")) {
    page += html_section(summary.value("folds", 1) > 1
                             ? "Features, by their share of the last fold's gain"
                             : "Features, by their share of the gain",
                         importance(summary.at("importance")));
  } else if (has(summary, "orders")) {
    page += html_section("Actions", action_mix(summary.at("orders")));
  }
  if (has(summary, "permutation_importance"))
    page += html_section(
        "Features, by what shuffling each costs on unseen bars",
        permutations(summary.at("permutation_importance"), has(summary, "importance")));
  std::string settings;
  for (const auto& [name, value] : source.settings)
    settings += value.empty() ? "" : fmt::format("{} = {}\n", name, value);
  const std::string fingerprint =
      has(summary, "fingerprint")
          ? fmt::format("<p>Fingerprint <code>{}</code>, {} kernels, Lockstep {}.</p>",
                        summary.value("fingerprint", ""), summary.value("kernels", ""),
                        summary.value("lockstep_version", ""))
          : "";
  write_text_file(path,
                  page +
                      html_section("Configuration",
                                   fmt::format("{}<pre>{}</pre>", fingerprint, escape(settings))) +
                      "</html>\n");
}

}  // namespace lockstep
