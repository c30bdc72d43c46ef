// On a GPU a node's histogram lies tile after tile, and a tile as [bin][slot]. The threads of a
// warp, each on another slot, then never meet in a bank of shared memory, whatever their bins are.
// On a CPU it lies slot after slot, so that a few slots fit in the nearest cache.
#pragma once

#include <vector>

#include "lockstep/trees/page.hpp"
#include "lockstep/trees/split.hpp"

namespace lockstep {

/// Where a tree's columns have their bins.
struct HistogramLayout {
  /// Lays out the bins of `columns`. Columns of like size share a tile.
  HistogramLayout(const Cuts& cuts, std::vector<int> columns, int max_cat_to_onehot, bool for_gpu);

  [[nodiscard]] int tiles() const { return static_cast<int>(tile_offsets.size()) - 1; }
  [[nodiscard]] int size() const { return tile_offsets.back(); }

  std::vector<Slot> slots;
  std::vector<int> tile_offsets;  ///< Where each tile begins, and last the histogram's size.
  /// Where each column's bins begin; -1 for one that the tree does not use.
  std::vector<int> column_offsets;
  int most_bins = 0;
};

}  // namespace lockstep
