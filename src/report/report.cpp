#include "lockstep/report/report.hpp"

#include <fmt/ranges.h>

#include <map>
#include <numeric>
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/market/labels.hpp"
#include "lockstep/report/ledger_charts.hpp"
#include "lockstep/report/portfolio_page.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kFeaturesShown = 20;

std::string learning_chart(const ReportSource& source) {
  if (std::ranges::all_of(source.metrics, [](const auto& lines) { return lines.size() < 2; }))
    return "";
  const std::string key = source.metrics[0].at(0).training.at(0).first;
  const double unit = key == "reward" ? kBasisPoints : 1;
  const bool is_many = source.summary.folds() * source.summary.seeds() > 1;
  Chart chart{key == "reward"
                  ? "Log return, in basis points a bar, by iteration; training includes exploration"
                  : key + ", by round",
              {},
              [](double iteration) {
                return iteration == std::round(iteration) ? fmt::format("{:.0f}", iteration) : "";
              },
              [](double value) { return fmt::format("{:.5g}", value); }};
  for (const std::vector<LoggedIteration>& lines : source.metrics) {
    const bool is_first = chart.curves.empty();
    Curve training{is_first ? "training" : "", is_many ? "held thin" : "held"};
    Curve validation{is_first ? "validation" : "", is_many ? "own thin" : "own"};
    for (const LoggedIteration& line : lines) {
      const double iteration = line.iteration;
      training.points.push_back({iteration, unit * metric(line.training, key, 0)});
      if (!line.validation.empty())
        validation.points.push_back({iteration, unit * metric(line.validation, key, 0)});
    }
    chart.curves.insert(chart.curves.end(), {training, validation});
  }
  return svg_chart(chart);
}

/// A histogram of the surrogates' Sharpe ratios, and a line at the real one.
std::string luck_chart(const Evaluation& evaluation) {
  if (!evaluation.luck || evaluation.luck->sharpes.empty()) return "";
  const std::vector<double>& sharpes = evaluation.luck->sharpes;
  const double real = metric(evaluation.result.test, "sharpe");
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
       [](double sharpe) { return fmt::format("{:g}", sharpe); },
       [](double count) { return count == std::round(count) ? fmt::format("{:.0f}", count) : ""; },
       200});
}

/// The deepest colour is that of the largest month but for a tenth.
std::string coloured_months(const Summary& summary) {
  const Evaluation& all = summary.evaluation;
  if (all.by_month.empty()) return "";
  std::map<std::pair<int, int>, double> returns;
  std::vector<double> sizes;
  for (const Evaluation::CalendarReturn& month : all.by_month) {
    returns[{month.year, month.month}] = month.own;
    sizes.push_back(std::abs(month.own));
  }
  std::ranges::sort(sizes);
  return html_table(month_table(summary), [&](std::size_t row, std::size_t column) {
    const auto found =
        returns.find({row > 0 ? all.by_year[row - 1].year : 0, static_cast<int>(column)});
    return found != returns.end() ? heat_attribute(found->second, sizes[sizes.size() * 9 / 10])
                                  : "";
  });
}

std::string action_mix(std::span<const std::int64_t> counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  const auto by_factor = [&](int stride, const std::vector<std::string>& names) {
    NamedValues shares(names.size());
    for (int action = 0; action < kActions; ++action) {
      const std::size_t value = action / stride % names.size();
      shares[value] = {names[value],
                       shares[value].second + static_cast<double>(counts[action]) / total};
    }
    return html_bars(shares);
  };
  return by_factor(kExposureStride, {"short", "half short", "flat", "half long", "long"}) +
         by_factor(kTypeStride, {"market", "passive limit", "immediate-or-cancel"}) +
         by_factor(1, {"a third of the gap", "two thirds", "all of it"});
}

std::string gain_bars(std::span<const FeatureScore> features) {
  NamedValues shares;
  for (const FeatureScore& feature : features.first(std::min(features.size(), kFeaturesShown)))
    shares.emplace_back(feature.name, feature.value);
  return shares.empty() ? "<p>The trees have no splits.</p>" : html_bars(shares);
}

std::string permutation_bars(std::span<const FeatureScore> features, Output output) {
  NamedValues values;
  for (const auto& [column, name, value, error] :
       features.first(std::min(features.size(), kFeaturesShown)))
    values.emplace_back(name + (value > 2 * error ? " *" : ""), value);
  return html_signed_bars(
             output == Output::kPredictions ? "Rise in the loss" : "Fall in the yearly log return",
             values, [](double value) { return fmt::format("{:+.3g}%", 100 * value); }) +
         "<p>A star marks more than two standard errors. Features that are alike stand in for each "
         "other.</p>";
}

std::string feature_sections(const Summary& summary) {
  std::string sections;
  if (const auto& gains = summary.models.gains) {
    sections = html_section(summary.folds() > 1 ? "Features, by their share of the last fold's gain"
                                                : "Features, by their share of the gain",
                            gain_bars(*gains));
  } else if (!summary.evaluation.orders.empty()) {
    sections = html_section("Actions", action_mix(summary.evaluation.orders));
  }
  if (summary.permutation_importance.empty()) return sections;
  return sections + html_section("Features, by what shuffling each costs on unseen bars",
                                 permutation_bars(summary.permutation_importance,
                                                  find_algorithm(summary.algo).output));
}

std::string opening(const Summary& summary) {
  if (summary.evaluation.verdict) return summary.evaluation.verdict->sentence;
  if (!summary.is_scored) return "The study has stopped early, and has no result yet.";
  if (!summary.evaluation.result.test.empty())
    return "The model was scored on the held-out rows of a plain table, and made no trades.";
  return "This run has no test window, so nothing here tells its result from luck.";
}

}  // namespace

std::string report_page(const ReportSource& source) {
  const Summary& summary = source.summary;
  std::string page = html_opening(fmt::format("Lockstep: {} on {}", source.settings.at("algo"),
                                              source.settings.at("data")),
                                  opening(summary)) +
                     html_list(doubt_sentences(summary.evaluation));
  if (const TextTable overall = overall_table(summary, true); !overall.empty())
    page += html_table(overall);
  page += equity_charts(source) + html_section("Notes", html_list(remarks_on(summary)));
  page += html_section("Luck", luck_chart(summary.evaluation)) +
          html_section("Returns by month", coloured_months(summary)) + portfolio_sections(source) +
          html_section("Largest contributors", contributor_table(summary)) +
          html_section("Predictions", prediction_charts(source));
  page += html_section("Folds", fold_table(summary, true)) +
          html_section("Trials", trial_table(summary)) +
          html_section("Seeds", seed_table(summary, true));
  page += html_section("Symbols", symbol_table(summary)) +
          html_section("Learning", learning_chart(source)) + feature_sections(summary);
  std::string settings;
  for (const auto& [name, value] : source.settings)
    settings += value.empty() ? "" : fmt::format("{} = {}\n", name, value);
  const std::optional<TrainingSummary>& training = summary.training;
  const std::string fingerprint =
      training ? fmt::format("<p>Fingerprint <code>{}</code>, {} kernels, Lockstep {}.</p>",
                             training->fingerprint, training->kernels, training->version)
               : "";
  return page +
         html_section("Configuration",
                      fmt::format("{}<pre>{}</pre>", fingerprint, escape(settings))) +
         "</html>\n";
}

}  // namespace lockstep
