#include "lockstep/trees/split.hpp"

#include <algorithm>
#include <numeric>

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

NodeSplit best_split(const SlotSearch& search, const GradientSum* histogram) {
  const int bins = search.slot.bins;
  std::array<int, kMaxBins> order{};
  std::iota(order.begin(), order.end(), 0);
  if (search.slot.kind == SplitKind::kPartition) {
    std::ranges::stable_sort(std::span(order).first(bins), {},
                             [&](int bin) { return search.order_of(histogram[bin]); });
  }
  std::array<GradientSum, kMaxBins> sums;
  for (int position = 0; position < bins; ++position) sums[position] = histogram[order[position]];
  const GradientSum present = std::accumulate(sums.begin(), sums.begin() + bins, GradientSum{});
  GradientSum running;
  Candidate best;
  for (int position = 0; position < bins; ++position) {
    running = running + sums[position];
    const Candidate candidate = search.at(position, sums[position], running, present);
    if (candidate.beats(best)) best = candidate;
  }
  if (best.gain == 0) return {};
  NodeSplit split = search.split_of(best);
  for (int position = 0; position < kMaxBins; ++position) {
    const int code = order[position];
    if (search.goes_left(best, code, position, sums[position]))
      split.goes_left[code / 32] |= 1U << code % 32;
  }
  return split;
}

}  // namespace

void find_splits(Device& device, const LevelSearch& search) {
  if constexpr (kCudaBuilt) {
    if (device.is_gpu()) return gpu_find_splits(device, search);
  }
  parallel_blocks(device.threads(), search.count(), [&](int, Range own) {
    for (auto i = static_cast<int>(own.begin); i < own.end; ++i) {
      search.candidates[i] =
          search.is_open(i) ? best_split(search.search(i), search.bins(i)) : NodeSplit{};
    }
  });
  for (int i = 0; i < search.count(); ++i) {
    const NodeSplit& candidate = search.candidates[i];
    NodeSplit& best = search.level.splits[search.level.nodes() + search.place(i)];
    if (LevelSearch::beats(candidate.gain, candidate.column, best.gain, best.column))
      best = candidate;
  }
}

}  // namespace lockstep
