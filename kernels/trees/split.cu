// Sums are integers and ties have a rule, so neither scans nor reductions depend on their order.
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "device/launch.cuh"
#include "lockstep/trees/split.hpp"

namespace lockstep {
namespace {

constexpr int kChoiceThreads = 128;

/// Where this thread's bin stands among the slot's, in a stable order.
template <int kThreads>
__device__ int position_in_partition(const SlotSearch& search, const GradientSum& own) {
  __shared__ double keys[kThreads];
  const int bin = static_cast<int>(threadIdx.x);
  keys[bin] = search.order_of(own);
  __syncthreads();
  if (bin >= search.slot.bins) return bin;
  int position = 0;
  for (int other = 0; other < search.slot.bins; ++other) {
    position += keys[other] < keys[bin] || (keys[other] == keys[bin] && other < bin) ? 1 : 0;
  }
  return position;
}

/// A block takes one slot of one node, and a thread one bin.
template <int kThreads>
__global__ void __launch_bounds__(kThreads)
    search_kernel(const __grid_constant__ LevelSearch level) {
  using Scan = cub::BlockScan<GradientSum, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  using Reduce = cub::BlockReduce<Candidate, kThreads>;
  __shared__ typename Scan::TempStorage scan;
  __shared__ typename Reduce::TempStorage reduce;
  __shared__ cub::Uninitialized<GradientSum[kThreads]> in_order;
  __shared__ cub::Uninitialized<Candidate> winner;
  const int index = static_cast<int>(blockIdx.x);
  const int bin = static_cast<int>(threadIdx.x);
  NodeSplit& result = level.candidates[index];
  await_previous_kernel();
  if (!level.is_open(index)) {
    if (bin == 0) result = {};
    return;
  }
  const SlotSearch search = level.search(index);
  const GradientSum own =
      bin < search.slot.bins ? level.bins(index)[bin * kTileSlots] : GradientSum{};
  int position = bin;
  GradientSum term = own;
  if (search.slot.kind == SplitKind::kPartition) {
    position = position_in_partition<kThreads>(search, own);
    in_order.Alias()[position] = own;
    __syncthreads();
    term = in_order.Alias()[bin];
  }
  GradientSum running;
  GradientSum present;
  Scan(scan).InclusiveScan(
      term, running, [](const GradientSum& a, const GradientSum& b) { return a + b; }, present);
  const Candidate best = Reduce(reduce).Reduce(
      search.at(bin, term, running, present),
      [](const Candidate& a, const Candidate& b) { return b.beats(a) ? b : a; });
  if (bin == 0) {
    winner.Alias() = best;
    result = search.split_of(best);
  }
  __syncthreads();
  for (int code = bin; code < kMaxBins; code += kThreads) {
    const unsigned bits =
        __ballot_sync(kWholeWarp, search.goes_left(winner.Alias(), code, position, own));
    if (code % kWarp == 0) result.goes_left[code / kWarp] = bits;
  }
}

/// A block takes one node.
__global__ void __launch_bounds__(kChoiceThreads)
    choose_kernel(const __grid_constant__ LevelSearch level) {
  struct Choice {
    double gain;
    int column;
    int index;
  };
  using Reduce = cub::BlockReduce<Choice, kChoiceThreads>;
  __shared__ Reduce::TempStorage reduce;
  const auto better = [](const Choice& a, const Choice& b) {
    return LevelSearch::beats(b.gain, b.column, a.gain, a.column) ? b : a;
  };
  const auto slots = static_cast<int>(level.slots.size());
  const int first = static_cast<int>(blockIdx.x) * slots;
  await_previous_kernel();
  Choice best{0, 0, 0};
  for (int i = first + static_cast<int>(threadIdx.x); i < first + slots; i += kChoiceThreads) {
    best = better(best, {level.candidates[i].gain, level.candidates[i].column, i});
  }
  best = Reduce(reduce).Reduce(best, better);
  if (threadIdx.x == 0 && best.gain > 0) {
    level.level.splits[level.level.nodes() + level.place(first)] = level.candidates[best.index];
  }
}

}  // namespace

void gpu_find_splits(Device& device, const LevelSearch& search) {
  const bool is_narrow = search.most_bins <= kWarp;
  launch(device, is_narrow ? search_kernel<kWarp> : search_kernel<kMaxBins>,
         {dim3(search.count()), is_narrow ? kWarp : kMaxBins}, search);
  launch(device, choose_kernel, {dim3(static_cast<unsigned>(search.own.size())), kChoiceThreads},
         search);
}

}  // namespace lockstep
