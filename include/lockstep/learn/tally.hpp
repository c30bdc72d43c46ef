#pragma once

#include <cstdint>
#include <span>

#include "lockstep/core/fixed_point.hpp"

namespace lockstep {

using TallyUnits = FixedPoint<24, 20>;
inline constexpr int kMaxEnvironments = TallyUnits::kMaxTerms;

/// Sums with one term for each environment, whole or in parts, in device memory. The last counts
/// terms that were NaN or too large.
struct Tally {
  std::span<std::int64_t> sums;

  LOCKSTEP_HD void add(int slot, float term) const {
    if (TallyUnits::fits(term)) {
      atomic_add_crowded(sums[slot], TallyUnits::quantise(term));
    } else {
      atomic_add(sums.back(), 1);
    }
  }

  [[nodiscard]] LOCKSTEP_HD double mean(int slot, int environments) const {
    return TallyUnits::value(sums[slot]) / environments;
  }
};

}  // namespace lockstep
