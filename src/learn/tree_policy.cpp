#include "lockstep/learn/tree_policy.hpp"

namespace lockstep {

std::vector<double> tree_signal(const Forest& forest, std::span<const float> predictions,
                                double smoothing) {
  std::vector<double> signals;
  double smoothed = 0;
  for (; !predictions.empty(); predictions = predictions.subspan(forest.outputs())) {
    double signal = predictions[0];
    if (forest.loss == Loss::kLogistic) signal = 2 * signal - 1;
    if (forest.loss == Loss::kSoftmax) signal = predictions[2] - signal;
    smoothed = smoothing * smoothed + (1 - smoothing) * signal;
    signals.push_back(smoothed);
  }
  return signals;
}

Strategy tree_strategy(const Snapshot& model) {
  return [forest = Forest::from(model), rule = SignalRule::of(model)](const Tape& tape) {
    return follow_signal(tree_signal(forest, forest.predict(tape.features, 1), rule.smoothing),
                         rule.threshold);
  };
}

}  // namespace lockstep
