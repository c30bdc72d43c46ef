#pragma once

#include <algorithm>
#include <cstdint>

#include "lockstep/core/portable.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep {

/// The number of an agent's inputs after the market features: equity, exposure and spread.
inline constexpr int kAccountInputs = 3;

/// A state as agents store it: the index of a bar, and not its features.
struct Observation {
  static constexpr float kBound = 5;

  std::int32_t position = 0;
  float equity = 1;
  float exposure = 0;

  [[nodiscard]] LOCKSTEP_HD Input input(float spread) const {
    // Equity is centred because bf16 cannot tell 1 from 1.003. Near ruin, exposure has no bound.
    return {position,
            {std::min(equity - 1, +kBound), std::clamp(exposure, -kBound, +kBound), spread}};
  }
};

}  // namespace lockstep
