#pragma once

#include <span>
#include <vector>

#include "lockstep/trees/histogram_layout.hpp"
#include "lockstep/trees/routing.hpp"

namespace lockstep {

/// Adds the gradients of a page's listed rows to the histograms of their lists. The bins of missing
/// values mean nothing: their sum is what the others lack of the node's. Pointers are to device
/// memory.
struct HistogramJob {
  Page page;
  RowLists lists;
  int list_count = 0;
  const QuantisedGradient* gradients = nullptr;  ///< The gradients from the page's first row on.
  int tiles = 0;
  const int* tile_offsets = nullptr;
  const int* column_offsets = nullptr;
  int size = 0;
  GradientSum* histograms = nullptr;
  bool has_unit_hessians = false;

  /// Where an entry of a sparse page has its bin, or a negative number.
  [[nodiscard]] constexpr int bin_of(std::uint32_t entry, int bin_stride) const {
    const int offset = column_offsets[entry / kMaxBins];
    return offset < 0 ? offset : offset + static_cast<int>(entry % kMaxBins) * bin_stride;
  }

  /// Calls `use(list, places)` for each list that has some of these places.
  template <class Use>
  LOCKSTEP_HD void each_list(Range places, Use use) const {
    int list = 0;
    for (int left = list_count; left > 1; left -= left / 2)
      list += lists.starts[list + left / 2] <= places.begin ? left / 2 : 0;
    for (; !places.empty(); ++list) {
      const std::int64_t end = std::min<std::int64_t>(places.end, lists.starts[list + 1]);
      if (end > places.begin) use(list, Range{places.begin, end});
      places.begin = end;
    }
  }
};

/// Runs the job. On a GPU, tiles are grouped to fit `shared_bytes`, and what does not fit is summed
/// in global memory.
void add_histograms(Device& device, const HistogramJob& job, const HistogramLayout& layout,
                    int shared_bytes);
void gpu_add_histograms(Device& device, const HistogramJob& job, const HistogramLayout& layout,
                        int shared_bytes);

/// One bin of two siblings: the lighter was built, and the other is what is left of the parent.
struct SubtractSiblings {
  Level level;
  int size = 0;
  const GradientSum* parents = nullptr;
  const GradientSum* built = nullptr;
  GradientSum* children = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    const int parent = index / size;
    const NodeSplit& split = level.splits[level.nodes() / 2 + parent];
    if (split.gain == 0) return;
    GradientSum* left = children + index + std::int64_t{parent} * size;
    left[std::int64_t{split.lighter_side()} * size] = built[index];
    left[std::int64_t{1 - split.lighter_side()} * size] = parents[index] - built[index];
  }
};

}  // namespace lockstep
