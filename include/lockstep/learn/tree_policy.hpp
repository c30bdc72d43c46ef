#pragma once

#include "lockstep/eval/holdout.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// How a forest's predictions become orders. Models hold this byte for byte.
struct SignalRule {
  double smoothing = 0;
  double threshold = 0;

  static SignalRule of(const Snapshot& model) { return model.get<SignalRule>("rule").at(0); }
};

/// For each row: the predicted value, or the chance of up less that of down. Each is then mixed
/// with `smoothing` of the one before.
std::vector<double> tree_signal(const Forest& forest, std::span<const float> predictions,
                                double smoothing);

Strategy tree_strategy(const Snapshot& model);

}  // namespace lockstep
