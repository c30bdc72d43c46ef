#pragma once

#include <vector>
#include "lockstep/cluster/world.hpp"
#include "lockstep/core/fixed_point.hpp"

namespace lockstep {

/// The errors of a blend's models on validation, and the weights that they speak for.
class BlendErrors {
 public:
  /// A row's error, in deviations of the labels and times the root of its weight, is cut off here.
  static constexpr float kLargest = 1000;

  /// Each vector has an error for each of this rank's rows. The last is that of predicting the
  /// training labels' mean. All ranks must make it together.
  BlendErrors(const World& world, std::span<const std::span<const float>> errors);

  /// The mean squared error of the sum with these weights, which add up to 1.
  [[nodiscard]] double loss(std::span<const double> weights) const;

  /// 1 for each model in the mean, and 0 for each that is left out. Weights that are fitted to one
  /// window do worse in the next than equal ones, so a model is left out only on clear evidence.
  [[nodiscard]] std::vector<double> choose() const;

 private:
  std::size_t models_;
  double rows_ = 0;
  double constant_loss_ = 0;
  std::vector<double> products_;  ///< The mean product of each two models' errors.
};

/// Scales weights so that they add up to 1.
std::vector<double> normalised(std::vector<double> weights);

}  // namespace lockstep
