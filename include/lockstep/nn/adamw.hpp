#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lockstep/core/portable.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep {

struct OptimiserCounts {
  std::int64_t steps = 0;
  std::int64_t faults = 0;  ///< Gradients that were NaN or too large, on any rank.
};

/// One AdamW step with the gradient's norm clipped. Pointers are to device memory.
struct AdamW {
  static constexpr float kBeta1 = 0.9F;
  static constexpr float kBeta2 = 0.999F;
  static constexpr float kEpsilon = 1e-8F;

  int count = 0;
  float* parameters = nullptr;
  float* means = nullptr;
  float* variances = nullptr;
  /// `count` sums over the minibatch of all ranks, and then the number of faults among them.
  std::int64_t* sums = nullptr;
  OptimiserCounts* counts = nullptr;
  const float* learning_rate = nullptr;
  float batch_rows = 0;
  float weight_decay = 0;
  float max_norm = 0;

  /// What is the same for each parameter in a step.
  struct Factors {
    float clip;
    float mean_step;
    float variance_scale;
    float kept;
  };

  struct Parameter {
    float value;
    float mean;
    float variance;
  };

  [[nodiscard]] LOCKSTEP_HD float gradient(int i) const {
    return static_cast<float>(sums[i]) * (1 / (GradientUnits::kScale * batch_rows));
  }

  [[nodiscard]] LOCKSTEP_HD Parameter read(int i) const {
    return {parameters[i], means[i], variances[i]};
  }

  /// Once a step.
  LOCKSTEP_HD void count_step() const {
    ++counts->steps;
    counts->faults += sums[count];
    sums[count] = 0;
  }

  [[nodiscard]] LOCKSTEP_HD Factors factors(std::int64_t step, float squared_norm) const {
    const auto steps = static_cast<float>(step);
    const float norm = std::sqrt(squared_norm);
    return {norm > max_norm ? max_norm / norm : 1,
            *learning_rate / -std::expm1(steps * std::log(kBeta1)),
            1 / -std::expm1(steps * std::log(kBeta2)), 1 - *learning_rate * weight_decay};
  }

  /// Returns the parameter's new value.
  LOCKSTEP_HD float apply(int i, const Parameter& before, float slope,
                          const Factors& factors) const {
    const float g = slope * factors.clip;
    const float mean = kBeta1 * before.mean + (1 - kBeta1) * g;
    const float variance = kBeta2 * before.variance + (1 - kBeta2) * g * g;
    const float change =
        factors.mean_step * mean / (std::sqrt(variance * factors.variance_scale) + kEpsilon);
    const float parameter = before.value * factors.kept - change;
    means[i] = mean;
    variances[i] = variance;
    return parameters[i] = parameter;
  }
};

}  // namespace lockstep
