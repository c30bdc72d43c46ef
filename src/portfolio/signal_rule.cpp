#include "lockstep/portfolio/signal_rule.hpp"

namespace lockstep {

// Models of format 1 hold the first two numbers alone, and those of format 2 the first four.
SignalRule SignalRule::of(const Snapshot& model) {
  std::vector<double> numbers = model.get<double>("rule");
  numbers.resize(8);
  const Allocation allocation =
      model.has("allocation") ? model.one<Allocation>("allocation") : Allocation();
  return {numbers[0],
          numbers[1],
          numbers[2],
          numbers[3],
          {numbers[4], numbers[5], numbers[6], numbers[7], allocation}};
}

std::vector<SignalRule> SignalRule::of_each(std::span<const Snapshot> models) {
  std::vector<SignalRule> rules(models.size());
  std::ranges::transform(models, rules.begin(), of);
  return rules;
}

Calibration mean_calibration(std::span<const SignalRule> rules) {
  Calibration mean;
  double believers = 0;
  for (const SignalRule& rule : rules) believers += rule.calibration.confidence > 0 ? 1 : 0;
  const auto count = static_cast<double>(rules.size());
  for (const SignalRule& rule : rules) {
    const Calibration& own = rule.calibration;
    mean.ic += own.ic / count;
    for (double Allocation::* part : {&Allocation::rate, &Allocation::band, &Allocation::hedge})
      mean.allocation.*part += own.allocation.*part / count;
    mean.confidence += own.confidence / count;
    mean.risk_scale += own.risk_scale / count;
    // The cost weight of a model that has shown no edge says nothing of how long one lasts.
    if (believers == 0 || own.confidence > 0)
      mean.cost_weight += own.cost_weight / (believers > 0 ? believers : count);
  }
  return mean;
}

void smooth_signals(std::span<double> signals, double smoothing, double latest) {
  for (double& signal : signals) {
    if (!std::isnan(signal)) signal = latest = smoothing * latest + (1 - smoothing) * signal;
  }
}

std::int64_t signal_reach(double smoothing) {
  constexpr double kForgotten = 1e-19;
  return smoothing > 0 ? std::llround(std::log(kForgotten) / std::log(smoothing)) + 1 : 0;
}

}  // namespace lockstep
