#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/core/sorting.hpp"
#include "lockstep/trees/row_source.hpp"
#include "lockstep/trees/settings.hpp"

namespace lockstep {

struct Column {
  std::int32_t first_edge = 0;
  std::int32_t bins = 0;  ///< The number of bins, which is also the code of a missing value.
  std::int32_t bits = 0;  ///< The bits of a code in a dense page: 1, 2, 4 or 8.
  std::int32_t bits_before = 0;
  bool has_missing = false;
  bool is_categorical = false;
  bool has_largest_float = false;

  [[nodiscard]] constexpr int codes() const { return bins + (has_missing ? 1 : 0); }

  /// Each value's bin. A bin begins at its edge, but the first has no beginning. A category is its
  /// bin's edge.
  template <std::size_t kCount>
  [[nodiscard]] LOCKSTEP_HD std::array<int, kCount> codes_of(
      const std::array<float, kCount>& values, const float* edges) const {
    std::array<int, kCount> found{};
    for (int left = bins; left > 1; left -= left / 2) {
      LOCKSTEP_UNROLL
      for (std::size_t i = 0; i < kCount; ++i) {
        found[i] +=
            static_cast<int>(edges[first_edge + found[i] + left / 2] <= values[i]) * (left / 2);
      }
    }
    LOCKSTEP_UNROLL
    for (std::size_t i = 0; i < kCount; ++i) found[i] = std::isnan(values[i]) ? bins : found[i];
    return found;
  }
};

/// Each bin takes an equal share of the sorted values that are left, so ties waste no bins. It
/// writes the edges, and NaN in the rest of kMaxBins places.
LOCKSTEP_HD void find_edges(std::span<const float> values, int max_bins, bool has_missing,
                            float* edges) {
  const int bins = std::min(max_bins, kMaxBins - (has_missing ? 1 : 0));
  const auto count = static_cast<int>(values.size());
  const auto after = [&](int index) {
    return first_failing(index, count, [&](int i) { return values[i] <= values[index]; });
  };
  int distinct = 0;
  for (int next = 0; next < count && distinct <= bins; next = after(next)) ++distinct;
  int found = 0;
  for (int next = 0; next < count; ++found) {
    edges[found] = values[next];
    next = after(next + (distinct <= bins ? 1 : std::max((count - next) / (bins - found), 1)) - 1);
  }
  for (; found < kMaxBins; ++found) edges[found] = NAN;
}

struct Cuts {
  std::vector<Column> columns;
  std::vector<float> edges;
  double density = 1;          ///< The share of values, on all ranks, that are not missing.
  double reading_seconds = 0;  ///< The part of the time to find the cuts that went on reading rows.

  [[nodiscard]] int bits_per_row() const {
    return columns.back().bits_before + columns.back().bits;
  }
};

/// Quantiles of a sample of the training rows that is keyed by global row, so the sharding does not
/// show in them. Every category has a bin of its own.
Cuts find_cuts(const Backend& backend, const RowSource& source, std::span<const int> categorical,
               int max_bins);

}  // namespace lockstep
