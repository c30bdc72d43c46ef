#pragma once

#include <span>
#include <vector>

namespace lockstep {

/// Turns features into robust z-scores, which a few huge values do not distort.
struct RobustScaling {
  /// Scores are cut off at this size.
  static constexpr float kClip = 3;

  std::vector<float> median;
  /// One over 1.4826 median absolute deviations. Where most of a column's values are equal, it is
  /// one over their standard deviation, and for a constant or missing column 0.
  std::vector<float> scale;

  /// `sample` holds whole rows, in which NaN is a missing value.
  static RobustScaling fit(std::span<const float> sample, int columns, int threads);

  /// Writes the scores of whole rows to rows that begin `stride` values apart. A missing value
  /// scores 0.
  void apply(std::span<const float> rows, float* scores, std::size_t stride) const;
};

}  // namespace lockstep
