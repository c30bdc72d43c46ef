#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/cluster/world.hpp"

namespace lockstep {

/// Normalised features are cut off this many deviations from the mean.
inline constexpr float kFeatureClip = 5;

struct Normalisation {
  std::vector<float> mean;
  std::vector<float> scale;  ///< One over the deviation, or 0 for a constant column.

  /// Normalises whole rows in place. A missing value becomes the mean, which is 0.
  void apply(std::span<float> rows) const;
};

/// Each column's moments over all ranks' blocks of rows. The sums are integers, so the result does
/// not depend on which rank has which row.
Normalisation fit_normalisation(const World& world, std::span<const std::span<const float>> blocks,
                                int columns, int threads = 1);

}  // namespace lockstep
