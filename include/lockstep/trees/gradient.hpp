#pragma once

#include <cstdint>

#include "lockstep/core/portable.hpp"

namespace lockstep {

/// A row's gradient and hessian are integers of at most this many bits, and a sign.
inline constexpr int kGradientBits = 24;

struct alignas(8) QuantisedGradient {
  std::int32_t gradient = 0;
  std::int32_t hessian = 0;  ///< At least 1 for a row with any weight.
};

struct alignas(16) GradientSum {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;

  constexpr GradientSum operator+(const GradientSum& other) const {
    return {gradient + other.gradient, hessian + other.hessian};
  }
  constexpr GradientSum operator-(const GradientSum& other) const {
    return {gradient - other.gradient, hessian - other.hessian};
  }
  constexpr bool operator==(const GradientSum&) const = default;
};

/// The real values of one unit of a quantised gradient and hessian. Both are powers of two.
struct GradientScale {
  double gradient = 1;
  double hessian = 1;
  bool has_unit_hessians = false;  ///< Each row's quantised hessian is the integer 1.
  /// The mean gain of a split that is made at random, where the features tell nothing.
  double chance_gain = 0;
};

}  // namespace lockstep
