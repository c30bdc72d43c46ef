#include "lockstep/trees/histogram_layout.hpp"

#include <algorithm>

namespace lockstep {

HistogramLayout::HistogramLayout(const Cuts& cuts, std::vector<int> columns, int max_cat_to_onehot,
                                 bool for_gpu)
    : tile_offsets{0}, column_offsets(cuts.columns.size(), -1) {
  std::ranges::sort(columns, {},
                    [&](int index) { return std::pair(-cuts.columns[index].codes(), index); });
  for (const int index : columns) {
    const Column& column = cuts.columns[index];
    const int place = static_cast<int>(slots.size() % kTileSlots);
    if (place == 0) tile_offsets.push_back(size());
    column_offsets[index] = for_gpu ? tile_offsets[tiles() - 1] + place : size();
    // On a GPU, a tile's first column is its largest.
    if (place == 0 || !for_gpu) tile_offsets.back() += column.codes() * (for_gpu ? kTileSlots : 1);
    SplitKind kind =
        column.bins < max_cat_to_onehot ? SplitKind::kOneCategory : SplitKind::kPartition;
    if (!column.is_categorical) kind = SplitKind::kThreshold;
    slots.push_back(
        {index, column_offsets[index], static_cast<std::int16_t>(column.bins), kind, ~0U});
    most_bins = std::max(most_bins, column.bins);
  }
}

}  // namespace lockstep
