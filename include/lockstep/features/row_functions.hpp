// The operators on each row that round alike on a CPU and a GPU.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>
#include "lockstep/core/portable.hpp"

namespace lockstep::formulas {

LOCKSTEP_HD bool either_is_missing(double x, double y) {
#ifdef __CUDA_ARCH__
  return std::isnan(x) || std::isnan(y);
#else
  return std::isunordered(x, y);
#endif
}
LOCKSTEP_HD double if_finite(double value) { return std::abs(value) < HUGE_VAL ? value : NAN; }
/// Converts `value` to a T, or to NaN where it is too large for one.
template <class T>
LOCKSTEP_HD T finite_or_nan(double value) {
  const auto narrow = static_cast<T>(value);
  return std::abs(narrow) < std::numeric_limits<T>::max() ? narrow
                                                          : std::numeric_limits<T>::quiet_NaN();
}

constexpr double truth(bool holds) { return holds ? 1 : 0; }
/// `value`, unless x or y is missing.
LOCKSTEP_HD double given(double x, double y, double value) {
  return either_is_missing(x, y) ? NAN : value;
}

// clang-format off
LOCKSTEP_HD double absolute(double x) { return std::abs(x); }
LOCKSTEP_HD double sign(double x) { return given(x, x, truth(x > 0) - truth(x < 0)); }
LOCKSTEP_HD double root(double x) { return std::sqrt(x); }
LOCKSTEP_HD double negative(double x) { return -x; }
LOCKSTEP_HD double opposite(double x) { return given(x, x, truth(x == 0)); }
LOCKSTEP_HD double add(double x, double y) { return x + y; }
LOCKSTEP_HD double subtract(double x, double y) { return x - y; }
LOCKSTEP_HD double multiply(double x, double y) { return x * y; }
LOCKSTEP_HD double divide(double x, double y) { return x / y; }
LOCKSTEP_HD double greater(double x, double y) { return given(x, y, x > y ? x : y); }
LOCKSTEP_HD double less(double x, double y) { return given(x, y, x < y ? x : y); }
LOCKSTEP_HD double is_above(double x, double y) { return truth(x > y); }
LOCKSTEP_HD double is_at_least(double x, double y) { return truth(x >= y); }
LOCKSTEP_HD double is_below(double x, double y) { return truth(x < y); }
LOCKSTEP_HD double is_at_most(double x, double y) { return truth(x <= y); }
LOCKSTEP_HD double is_equal(double x, double y) { return truth(x == y); }
LOCKSTEP_HD double is_unequal(double x, double y) { return truth(x != y); }
LOCKSTEP_HD double both(double x, double y) { return given(x, y, truth(x != 0) * truth(y != 0)); }
LOCKSTEP_HD double either(double x, double y) { return given(x, y, truth(std::abs(x) + std::abs(y) > 0)); }
LOCKSTEP_HD double choose(double c, double x, double y) { return given(c, c, c != 0 ? x : y); }
// clang-format on

/// Applies `kFunction` to as many of the inputs as it takes. An infinite result becomes NaN.
template <auto kFunction>
LOCKSTEP_HD double of_row(double x, double y, double z) {
  if constexpr (std::is_invocable_v<decltype(kFunction), double>) {
    return if_finite(kFunction(x));
  } else if constexpr (std::is_invocable_v<decltype(kFunction), double, double>) {
    return if_finite(kFunction(x, y));
  } else {
    return if_finite(kFunction(x, y, z));
  }
}

}  // namespace lockstep::formulas
