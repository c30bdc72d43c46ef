#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>
#include "lockstep/core/sorting.hpp"

namespace lockstep {

/// One column's part of a RobustScaling.
struct ColumnScale {
  /// A normal distribution's standard deviation, over its median absolute deviation.
  static constexpr double kDeviationsInAMad = 1.4826;

  float median = 0;
  float scale = 0;

  LOCKSTEP_HD static ColumnScale of(std::span<const float> sorted) {
    const auto count = static_cast<int>(sorted.size());
    if (count == 0) return {};
    const auto middle_of = [count](auto at) { return (at((count - 1) / 2) + at(count / 2)) / 2; };
    const double centre = middle_of([&](int i) -> double { return sorted[i]; });
    // The values that are nearest to the centre lie together.
    const auto distance = [&](int rank) {
      const int first = first_failing(0, count - rank - 1, [&](int i) {
        return centre - sorted[i] > sorted[i + rank + 1] - centre;
      });
      return std::max(std::abs(sorted[first] - centre), std::abs(sorted[first + rank] - centre));
    };
    double spread = kDeviationsInAMad * middle_of(distance);
    if (spread == 0) {
      double sum = 0;
      double squares = 0;
      for (const float value : sorted) {
        sum += value - centre;
        squares += (value - centre) * (value - centre);
      }
      spread = std::sqrt(std::max(squares - sum * sum / count, 0.0) / count);
    }
    return {static_cast<float>(centre), spread > 0
                                            ? static_cast<float>(std::min<double>(
                                                  1 / spread, std::numeric_limits<float>::max()))
                                            : 0};
  }
};

/// Turns features into robust z-scores, which a few huge values do not distort.
struct RobustScaling {
  /// Scores are cut off at this size.
  static constexpr float kClip = 3;

  std::vector<float> median;
  /// By column: one over 1.4826 median absolute deviations. Where most of a column's values are
  /// equal, it is one over their standard deviation, and for a constant or missing column 0.
  std::vector<float> scale;

  /// `sample` holds whole rows, in which NaN is a missing value.
  static RobustScaling fit(std::span<const float> sample, int columns, int threads);

  static RobustScaling of(std::span<const ColumnScale> columns);

  LOCKSTEP_HD static float score(float value, float median, float scale) {
    const float unclipped = (value - median) * scale;
    return std::isnan(unclipped) ? 0 : std::min(std::max(unclipped, -kClip), +kClip);
  }

  /// Writes the scores of whole rows to rows that begin `stride` values apart. A missing value
  /// scores 0.
  void apply(std::span<const float> rows, float* scores, std::size_t stride) const;
};

}  // namespace lockstep
