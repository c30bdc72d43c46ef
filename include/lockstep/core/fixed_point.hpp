// Integers add up to the same bits in any order, so whatever crosses lanes is summed as one.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "lockstep/core/portable.hpp"

namespace lockstep {

/// Fixed point in an int64, with room to add 2^kTermBits terms without overflow.
template <int kFractionBits, int kTermBits>
struct FixedPoint {
  static_assert(kTermBits >= 12, "quantise rounds exactly only below 2^51");
  static constexpr float kScale = static_cast<float>(std::int64_t{1} << kFractionBits);
  static constexpr float kLimit =
      static_cast<float>(std::int64_t{1} << (63 - kFractionBits - kTermBits));
  static constexpr std::int64_t kMaxTerms = std::int64_t{1} << kTermBits;

  /// Whether `value` is small enough to quantise. NaN is not.
  LOCKSTEP_HD static bool fits(float value) { return std::abs(value) < kLimit; }

  /// The nearest multiple of the unit, for a value that fits.
  LOCKSTEP_HD static std::int64_t quantise(float value) {
#ifdef __CUDA_ARCH__
    return __float2ll_rn(value * kScale);
#else
    // Adding 1.5 * 2^52 leaves the rounded integer in the low bits. Unlike a conversion to int64,
    // this vectorises without AVX-512.
    constexpr double kShift = 0x1.8p52;
    return static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(value * kScale + kShift) -
                                     std::bit_cast<std::uint64_t>(kShift));
#endif
  }

  LOCKSTEP_HD static double value(std::int64_t sum) { return static_cast<double>(sum) / kScale; }
};

/// The exponent of the largest power of two that scales `terms` values, none above `largest` in
/// size, so that their sum stays inside an int64.
inline int fixed_point_exponent(double largest, std::int64_t terms) {
  int exponent = 0;
  std::frexp(largest, &exponent);
  return 62 - exponent - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(terms)));
}

}  // namespace lockstep
