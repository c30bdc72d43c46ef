#include "lockstep/trees/split.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

/// The gains come apart from the search for the best, so that their divisions go side by side.
LOCKSTEP_VECTORISED Candidate best_candidate(const SlotSearch search,
                                             std::span<const GradientSum> sums) {
  std::array<std::int64_t, kMaxBins> gradients;
  std::array<std::int64_t, kMaxBins> hessians;
  GradientSum present;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    present = present + sums[i];
    std::tie(gradients[i], hessians[i]) = std::tie(present.gradient, present.hessian);
  }
  const auto at = [&](int i) {
    return search.at(i, sums[i], {gradients[i], hessians[i]}, present);
  };
  const auto bins = static_cast<int>(sums.size());
  // No gain is below 0, so their bits are in the same order.
  std::array<std::int64_t, kMaxBins> gains;
  std::int64_t top = 0;
  for (int i = 0; i < bins; ++i) {
    gains[i] = std::bit_cast<std::int64_t>(at(i).gain);
    top = std::max(top, gains[i]);
  }
  return at(static_cast<int>(std::ranges::find(gains, top) - gains.begin()));
}

/// A slot's best split, or none unless its gain is at least `least_gain`.
NodeSplit best_split(const SlotSearch& search, const GradientSum* histogram, double least_gain) {
  std::array<int, kMaxBins> order;
  std::iota(order.begin(), order.end(), 0);
  std::span sums(histogram, search.slot.bins);
  std::vector<GradientSum> sorted;
  if (search.slot.kind == SplitKind::kPartition) {
    std::ranges::stable_sort(std::span(order).first(sums.size()), {},
                             [&](int bin) { return search.order_of(histogram[bin]); });
    for (const int bin : std::span(order).first(sums.size())) sorted.push_back(histogram[bin]);
    sums = sorted;
  }
  const Candidate best = best_candidate(search, sums);
  if (best.gain == 0 || best.gain < least_gain) return {};
  NodeSplit split = search.split_of(best);
  for (int position = 0; position < kMaxBins; ++position) {
    const int code = order[position];
    if (search.goes_left(best, code, position,
                         position < search.slot.bins ? sums[position] : GradientSum{}))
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
    double best_gain = 0;  // Among this thread's slots of the node in hand.
    for (auto i = static_cast<int>(own.begin); i < own.end; ++i) {
      if (i % search.slots.size() == 0) best_gain = 0;
      search.candidates[i] =
          search.is_open(i) ? best_split(search.search(i), search.bins(i), best_gain) : NodeSplit{};
      best_gain = std::max(best_gain, search.candidates[i].gain);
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
