#include "lockstep/portfolio/signal_rule.hpp"

namespace lockstep {

// Models of format 1 hold the first two numbers alone.
SignalRule SignalRule::of(const Snapshot& model) {
  std::vector<double> numbers = model.get<double>("rule");
  numbers.resize(4);
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::vector<SignalRule> SignalRule::of_each(std::span<const Snapshot> models) {
  std::vector<SignalRule> rules(models.size());
  std::ranges::transform(models, rules.begin(), of);
  return rules;
}

void smooth_signals(std::span<double> signals, double smoothing, double latest) {
  for (double& signal : signals) signal = latest = smoothing * latest + (1 - smoothing) * signal;
}

std::int64_t signal_reach(double smoothing) {
  constexpr double kForgotten = 1e-19;
  return smoothing > 0 ? std::llround(std::log(kForgotten) / std::log(smoothing)) + 1 : 0;
}

}  // namespace lockstep
