// The objectives, and the passes over rows that use them.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "lockstep/core/exact_math.hpp"
#include "lockstep/device/reduce.hpp"
#include "lockstep/trees/gradient.hpp"

namespace lockstep {

/// The objective that a model minimises. Stored models hold these numbers.
enum class Loss : std::int32_t { kSquaredError, kLogistic, kSoftmax };

/// A rank's rows, in device memory: first those for training, then those for validation.
struct LossRows {
  Loss loss = Loss::kSquaredError;
  int outputs = 1;  ///< Outputs of each row: with softmax, the number of classes.
  int count = 0;
  int training = 0;
  const float* labels = nullptr;
  const float* weights = nullptr;  ///< Each row's weight; null where all are 1.
  const float* margins = nullptr;  ///< By [output][row].

  /// Calls `use(output, gradient, hessian)` for a row, and returns its loss. All are weighted.
  template <class Use>
  LOCKSTEP_HD double differentiate(int row, Use use) const {
    constexpr double kLeastHessian = 1e-16;
    const double weight = weights != nullptr ? weights[row] : 1;
    const double label = labels[row];
    const auto margin = [&](int output) -> double {
      return margins[std::int64_t{output} * count + row];
    };
    if (loss == Loss::kSquaredError) {
      const double error = margin(0) - label;
      use(0, weight * error, weight);
      return weight * error * error;
    }
    if (loss == Loss::kLogistic) {
      const double odds = exact_exp(-std::abs(margin(0)));
      const double p = (margin(0) >= 0 ? 1 : odds) / (1 + odds);
      use(0, weight * (p - label), weight * std::max(p * (1 - p), +kLeastHessian));
      return weight * (exact_log(1 + odds) + std::max(margin(0), 0.0) - label * margin(0));
    }
    double top = margin(0);
    for (int k = 1; k < outputs; ++k) top = std::max(top, margin(k));
    double total = 0;
    for (int k = 0; k < outputs; ++k) total += exact_exp(margin(k) - top);
    for (int k = 0; k < outputs; ++k) {
      const double p = exact_exp(margin(k) - top) / total;
      use(k, weight * (p - (k == label ? 1 : 0)),
          weight * std::max(2 * p * (1 - p), +kLeastHessian));
    }
    return weight * (exact_log(total) + top - margin(static_cast<int>(label)));
  }
};

struct SetMargins {
  float* margins = nullptr;
  float value = 0;

  LOCKSTEP_HD void operator()(int row) const { margins[row] = value; }
};

/// The largest gradient and hessian in training, and loss in training and in validation, as the
/// bits of doubles. Without their signs these are in the numbers' order, with NaN on top.
struct FindLargest {
  static constexpr Reduction kReduction = Reduction::kMaximum;

  LossRows rows;

  LOCKSTEP_HD std::array<std::int64_t, 4> operator()(int row) const {
    std::int64_t gradient = 0;
    std::int64_t hessian = 0;
    const std::int64_t loss = size_bits(rows.differentiate(row, [&](int, double g, double h) {
      gradient = std::max(gradient, size_bits(g));
      hessian = std::max(hessian, size_bits(h));
    }));
    if (row < rows.training) return {gradient, hessian, loss, 0};
    return {0, 0, 0, loss};
  }

 private:
  LOCKSTEP_HD static std::int64_t size_bits(double value) {
    std::int64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits & INT64_MAX;
  }
};

/// Writes a training row's gradients, and sums the loss in training and in validation.
struct Quantise {
  static constexpr Reduction kReduction = Reduction::kSum;

  LossRows rows;
  GradientScale inverse_scale;
  std::array<double, 2> inverse_loss_scales{};
  QuantisedGradient* gradients = nullptr;  ///< By [output][training row].

  LOCKSTEP_HD std::array<std::int64_t, 2> operator()(int row) const {
    const double loss = rows.differentiate(row, [&](int output, double g, double h) {
      if (row >= rows.training) return;
      gradients[std::int64_t{output} * rows.training + row] = {
          static_cast<std::int32_t>(std::llrint(g * inverse_scale.gradient)),
          std::max(static_cast<std::int32_t>(std::llrint(h * inverse_scale.hessian)),
                   h > 0 ? 1 : 0)};
    });
    if (row < rows.training) return {std::llrint(loss * inverse_loss_scales[0]), 0};
    return {0, std::llrint(loss * inverse_loss_scales[1])};
  }
};

}  // namespace lockstep
