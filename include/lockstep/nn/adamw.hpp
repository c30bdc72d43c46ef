#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lockstep/core/portable.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep {

struct OptimiserCounts {
  std::int64_t steps = 0;
  std::int64_t faults = 0;  ///< The number of gradients that were NaN or too large, on any rank.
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
    float mean_step;
    float variance_scale;
    float kept;
  };

  struct Parameter {
    float value;
    float mean;
    float variance;
  };

  [[nodiscard]] LOCKSTEP_HD float mean_of(float sum) const {
    return sum * (1 / (GradientUnits::kScale * batch_rows));
  }
  [[nodiscard]] LOCKSTEP_HD float gradient(int i) const {
    return mean_of(static_cast<float>(sums[i]));
  }

  [[nodiscard]] LOCKSTEP_HD Parameter read(int i) const {
    return {parameters[i], means[i], variances[i]};
  }

  /// Records the step's number, which counts from 1, and its faults. Call it once a step.
  LOCKSTEP_HD void count_step(std::int64_t step) const {
    counts->steps = step;
    if (sums[count] == 0) return;
    counts->faults += sums[count];
    sums[count] = 0;
  }

  [[nodiscard]] LOCKSTEP_HD Factors factors(std::int64_t step, float rate) const {
    const auto steps = static_cast<float>(step);
    return {rate / -std::expm1(steps * std::log(kBeta1)), 1 / -std::expm1(steps * std::log(kBeta2)),
            1 - rate * weight_decay};
  }

  /// The factor that clips a gradient with this squared norm to `max_norm`.
  [[nodiscard]] LOCKSTEP_HD float clip(float squared_norm) const {
    const float norm = std::sqrt(squared_norm);
    return norm > max_norm ? max_norm / norm : 1;
  }

  /// a * b + c, fused explicitly on a GPU, whose compiler might otherwise fuse either product of a
  /// sum, and not the same in two kernels.
  LOCKSTEP_HD static float multiply_and_add(float a, float b, float c) {
#ifdef __CUDA_ARCH__
    return __fmaf_rn(a, b, c);
#else
    return a * b + c;
#endif
  }

  /// Given its clipped gradient `g`, returns the parameter's new value.
  LOCKSTEP_HD float apply(int i, const Parameter& before, float g, const Factors& factors) const {
    const float mean = multiply_and_add(kBeta1, before.mean, (1 - kBeta1) * g);
    const float variance = multiply_and_add(kBeta2, before.variance, (1 - kBeta2) * g * g);
    const float change =
        factors.mean_step * mean / (std::sqrt(variance * factors.variance_scale) + kEpsilon);
    const float parameter = multiply_and_add(before.value, factors.kept, -change);
    means[i] = mean;
    variances[i] = variance;
    return parameters[i] = parameter;
  }
};

}  // namespace lockstep
