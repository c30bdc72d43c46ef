// exp and log from IEEE arithmetic alone, so that every processor gives the same bits. They must be
// compiled without contraction into fused multiply-adds.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lockstep/core/portable.hpp"

namespace lockstep {

/// e^x, to 1 part in 10^12. Arguments are clamped to ±700.
LOCKSTEP_HD double exact_exp(double x) {
  x = std::clamp(x, -700.0, 700.0);
  const double twos = std::floor(x * std::numbers::log2e + 0.5);
  const double rest = x - twos * std::numbers::ln2;
  double sum = 1;
  LOCKSTEP_UNROLL
  for (int term = 10; term > 0; --term) sum = 1 + sum * rest * (1.0 / term);
  return std::ldexp(sum, static_cast<int>(twos));
}

LOCKSTEP_HD double logistic(double margin) { return 1 / (1 + exact_exp(-margin)); }

/// The natural logarithm of a positive `x`, to within 10^-12.
LOCKSTEP_HD double exact_log(double x) {
  int twos = 0;
  double rest = std::frexp(x, &twos);
  if (rest < std::numbers::sqrt2 / 2) {
    rest *= 2;
    --twos;
  }
  const double ratio = (rest - 1) / (rest + 1);
  double sum = 0;
  LOCKSTEP_UNROLL
  for (int power = 15; power > 0; power -= 2) sum = 1.0 / power + sum * ratio * ratio;
  return 2 * ratio * sum + twos * std::numbers::ln2;
}

}  // namespace lockstep
