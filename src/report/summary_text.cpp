#include "lockstep/report/summary_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "lockstep/report/score_tables.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kGainsShown = 6;

std::string gains_text(std::span<const FeatureScore> features) {
  std::vector<std::string> parts;
  for (const FeatureScore& feature : features.first(std::min(features.size(), kGainsShown)))
    parts.push_back(fmt::format("{} {:.0f}%", quote(feature.name), 100 * feature.value));
  return parts.empty() ? "The trees have no splits.\n"
                       : fmt::format("Gain: {}\n", fmt::join(parts, ", "));
}

std::string rule_text(const Summary& run) {
  const std::vector<SignalRule>& rules = run.models.rules;
  const auto list = [&](double SignalRule::* field) {
    std::vector<std::string> texts;
    for (const SignalRule& rule : rules)
      texts.push_back(rule.*field < kNeverTrades ? fmt::format("{:.4g}", rule.*field) : "never");
    return fmt::to_string(fmt::join(texts, ", "));
  };
  const auto is_used = [&](double SignalRule::* field) {
    return std::ranges::max(rules, {}, field).*field > 0;
  };
  const char* title = run.folds() > 1 ? "Threshold, in the last fold" : "Threshold";
  if (std::ranges::min(rules, {}, &SignalRule::threshold).threshold >= kNeverTrades)
    return fmt::format("{}: none gained on validation, so the model never trades\n", title);
  return fmt::format(
      "{}: a signal past {} sets the position {}{}\n", title, list(&SignalRule::threshold),
      is_used(&SignalRule::full_signal)
          ? "in proportion, in full at " + list(&SignalRule::full_signal)
          : "to its sign",
      is_used(&SignalRule::exit_threshold)
          ? fmt::format("; one under {} closes it", list(&SignalRule::exit_threshold))
          : "");
}

std::string progress_text(const Summary& run) {
  if (!run.training) return fmt::format("Backtest of {}\n", run.algo);
  const TrainingSummary& training = *run.training;
  const char* ending = training.iteration < training.iterations && training.diverged.empty()
                           ? "; stopped early, as validation no longer improved"
                           : "";
  std::string out =
      fmt::format("{} at iteration {} of {}{}\n", run.algo, training.iteration, training.iterations,
                  training.is_finished ? ending : "; --resume goes on");
  out += fmt::format("Fingerprint: {} ({} kernels)\n", training.fingerprint, training.kernels);
  if (training.chosen_iteration && !run.validation.empty())
    out += fmt::format("Model: iteration {}, chosen on validation\n", *training.chosen_iteration);
  return out;
}

std::string test_heading(const Evaluation& evaluation) {
  const Metrics& test = evaluation.result.test;
  if (test.empty() && !evaluation.trained_on.empty()) return "";
  if (test.empty()) return "No test score: --test-fraction is 0.\n";
  if (!has_metric(test, "bars")) return "";
  const auto& [first, last] = evaluation.period;
  return fmt::format("\n{:.0f} unseen bars{}", metric(test, "bars"),
                     first.empty() ? "" : fmt::format(", {} to {}", first, last));
}

}  // namespace

std::string summary_text(const Summary& summary) {
  std::string out = progress_text(summary);
  if (!summary.is_scored) return out + "Not scored yet.\n";
  if (const std::vector<SettingValues>& choices = summary.models.choices; !choices.empty()) {
    out += fmt::format("Chosen on validation{}{}: {}\n",
                       summary.folds() > 1 ? ", in the last fold" : "",
                       choices.size() > 1 ? ", for the first seed" : "", settings_text(choices[0]));
  }
  if (const std::vector<SignalRule>& rules = summary.models.calibrations; !rules.empty()) {
    const Calibration own = mean_calibration(rules);
    const char* fold = summary.folds() > 1 ? ", in the last fold" : "";
    const auto [rate, band, hedge] = own.allocation;
    out +=
        rate > 0
            ? fmt::format("Learnt rule{}: rate {:.2g}, band {:.2g}, hedge {:.2g}\n", fold, rate,
                          band, hedge)
            : fmt::format(
                  "Optimiser{}: IC times confidence {:.3f}, cost weight {:.2g}, smoothing {:g}\n",
                  fold, own.ic * own.confidence, own.cost_weight, rules[0].smoothing);
  }
  if (summary.models.gains) out += gains_text(*summary.models.gains);
  if (!summary.models.rules.empty()) out += rule_text(summary);
  out += test_heading(summary.evaluation);
  for (const TextTable& table : {overall_table(summary, false), fold_table(summary, false),
                                 seed_table(summary, false), trial_table(summary)})
    out += table_text(table);
  out += '\n';
  if (summary.evaluation.verdict) out += summary.evaluation.verdict->sentence + '\n';
  for (const std::string& doubt : doubt_sentences(summary.evaluation))
    out += "Doubt: " + doubt + '\n';
  for (const std::string& remark : remarks_on(summary)) out += remark + '\n';
  return out;
}

}  // namespace lockstep
