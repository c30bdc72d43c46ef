// Permutation importance: what a model loses on unseen bars when one feature's values are shuffled.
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
    double size = 0;  ///< For predictions its loss with no shuffling, and for orders its years.
    std::vector<std::pair<int, double>> losses;  ///< By the data set's column.
  };
  struct Estimate {
    int column = 0;
    double value = 0;  ///< All the losses, over all the sizes.
    double error = 0;  ///< Its standard error, where stretches are independent.
  };

  std::vector<Stretch> stretches;

  /// The largest first.
  [[nodiscard]] std::vector<Estimate> estimates() const;

  /// A loss is the rise in the objective. `rows` is about how many are sampled.
  void add_predictions(const Dataset& data, const Window& test, const Predictor& model,
                       const TradingSettings& settings, std::int64_t rows, int threads);
  /// A loss is the fall in log return. The seeds take the stretches in turn, each starting flat.
  void add_orders(const MarketData& market_data, int seeds,
                  const std::function<Snapshot(int)>& model_of, std::int64_t rows, int threads);
};

}  // namespace lockstep
