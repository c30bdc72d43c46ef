// Permutation importance: what a model loses out of sample when one feature's values are shuffled.
#pragma once

#include <functional>
#include <vector>

#include "lockstep/eval/forecast.hpp"
#include "lockstep/eval/validation.hpp"

namespace lockstep {

/// A sample is made of stretches of a test, each of which gives one loss for each feature. The
/// values of a feature are shuffled over the whole sample.
struct Importance {
  struct Stretch {
    /// For predictions, the stretch's loss with no shuffling; for orders, its years.
    double size = 0;
    /// Pairs of a feature's column in the data set and the loss from shuffling it.
    std::vector<std::pair<int, double>> losses;
  };
  struct Estimate {
    int column = 0;
    double value = 0;  ///< The sum of the stretches' losses, over the sum of their sizes.
    double error = 0;  ///< The standard error of `value`, if stretches are independent.
  };

  std::vector<Stretch> stretches;

  /// Each feature's importance, the largest first.
  [[nodiscard]] std::vector<Estimate> estimates() const;

  /// Adds a forecaster's stretches, where a loss is the rise in the objective. `rows` is about how
  /// many are sampled.
  void add_predictions(const Dataset& data, const Window& test, const Predictor& model,
                       const TradingSettings& settings, std::int64_t rows, int threads,
                       const Heartbeat& heartbeat);
  /// Adds an agent's stretches, where a loss is the fall in log return. The seeds take the
  /// stretches in turn, each starting flat.
  void add_orders(const MarketData& market_data, int seeds,
                  const std::function<Snapshot(int)>& model_of, std::int64_t rows, int threads,
                  const Heartbeat& heartbeat);
};

}  // namespace lockstep
