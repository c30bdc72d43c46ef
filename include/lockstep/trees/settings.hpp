#pragma once

#include <optional>
#include <string>

namespace lockstep {

inline constexpr int kMaxBins = 256;
inline constexpr int kMaxClasses = 1000;
/// The deepest tree allowed, since a node's number must fit in 15 bits.
inline constexpr int kMaxTreeDepth = 14;

struct TreeSettings {
  std::string objective = "reg:squarederror";
  int num_class = 0;
  std::string categorical = {};
  int max_bin = kMaxBins;
  int depth = 3;
  double learning_rate = 0.05;
  double lambda = 1;
  double alpha = 0;
  double gamma = 0;
  std::optional<double> min_child_weight;
  double subsample = 1;
  double colsample_bytree = 1;
  double colsample_bylevel = 1;
  int max_cat_to_onehot = 4;
  // `split_search` and `shared_memory` change no result.
  std::string split_search = "auto";
  int shared_memory = -1;  ///< KiB for a block's histograms; -1 for all that the GPU has.
};

}  // namespace lockstep
