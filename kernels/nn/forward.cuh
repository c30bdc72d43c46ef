// The forward passes. Each takes kRowsPerQuad rows for each four threads through a network, by one
// set of weights or two. The kernel before may have written the first set, but not the second.
//   void start()                           awaits that kernel; once, before the first set is run
//   void set_input(const Input&)           the first kRowsPerQuad of the four each give a row's
//   void run(int set, QuadRow (&)[], bool is_first)   the outputs of those rows, by one set
#pragma once

#include "nn/quad_row.cuh"
#include "nn/resident_weights.cuh"
#include "nn/slab.cuh"

namespace lockstep {

/// A launch's grid, and the items that each warp takes at a time.
struct ForwardGrid {
  Grid grid;
  int per_warp;
};

/// The forward pass for a network of any shape.
class SlabForward {
 public:
  static constexpr int kRowsPerQuad = 1;
  static constexpr int kMostThreads = kSlabThreads;
  static constexpr int kLeastBlocks = 4;
  static constexpr bool kCanRun = true;

  template <int kSets>
  LOCKSTEP_DEVICE SlabForward(const GpuView& view, const GpuNetwork& network,
                              const std::byte* const (&sets)[kSets], std::byte* shared)
      : slab_(view, shared), network_(network), sets_{sets[0], sets[kSets - 1]} {}

  LOCKSTEP_DEVICE static void start() { await_previous_kernel(); }

  LOCKSTEP_DEVICE void set_input(const Input& input) { input_ = shuffle(input, 0, 4); }

  LOCKSTEP_DEVICE void run(int index, QuadRow (&outputs)[kRowsPerQuad], bool /*is_first*/) {
    slab_.use_weights(sets_[index]);
    slab_.set_input(input_, network_);
    slab_.forward(network_, [](int, int, int, const Fragment&) {});
    outputs[0] = slab_.outputs(network_, true);
  }

  static ForwardGrid grid(const GpuState& state, int items, int /*sets*/) {
    return {slab_grid(state, dim3(divide_up(items, kSlabRows))), kWarp / 4};
  }

 private:
  Slab slab_;
  const GpuNetwork& network_;
  const std::byte* sets_[2];
  Input input_;
};

/// The forward pass with weights in shared memory. A warp's 8 or 16 rows stay in registers from
/// input to output, so warpgroups never wait for each other.
template <int kInputs, int kHidden, int kRows>
class ResidentForward {
  using Weights = ResidentWeights<kInputs, kHidden>;

 public:
  static constexpr int kRowsPerQuad = kRows;
  static constexpr int kMostThreads = 2 * kWarpgroup;
  static constexpr int kLeastBlocks = 1;
  static constexpr bool kCanRun = kHasWgmma;

  template <int kSets>
  LOCKSTEP_DEVICE ResidentForward(const GpuView& view, const GpuNetwork& network,
                                  const std::byte* const (&sets)[kSets], std::byte* shared)
      : view_(view), shared_(shared), first_set_(sets[0] + network.resident_weights) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kSets; ++i) weights(i).prepare();
    wgmma::publish();
    if constexpr (kSets > 1) weights(1).fetch(sets[1] + network.resident_weights);
  }

  LOCKSTEP_DEVICE void start() const {
    await_previous_kernel();
    weights(0).fetch(first_set_);
  }

  LOCKSTEP_DEVICE void set_input(const Input& own) {
    const int features = view_.geometry.feature_chunks;
    LOCKSTEP_UNROLL
    for (int half = 0; half < kRows; ++half) {
      const auto* row = reinterpret_cast<const Word*>(view_.table.row(shuffle(own.row, half, 4)));
      const Fragment all_extras = shuffle(narrow(own.extras.data()), half, 4);
      Word extras = all_extras.block[0];
      LOCKSTEP_UNROLL
      for (int i = 1; i < 4; ++i) extras = thread_in_quad() == i ? all_extras.block[i] : extras;
      LOCKSTEP_UNROLL
      for (int chunk = 0; chunk < kInputs / kChunkValues; ++chunk) {
        Word word = chunk == features ? extras : 0;
        if (chunk < features) word = row[4 * chunk + thread_in_quad()];
        input_[chunk / 2].block[chunk % 2 * 2 + half] = word;
      }
    }
  }

  LOCKSTEP_DEVICE void run(int index, QuadRow (&outputs)[kRowsPerQuad], bool is_first) const {
    Fragment first[kHidden / kTile];
    Fragment second[kHidden / kTile];
    if (is_first) weights(index).await_layer(0);
    weights(index).template multiply<0>(
        input_, [&](int j, const float* sums) { first[j] = activate(sums); });
    if (is_first) weights(index).await_layer(1);
    weights(index).template multiply<1>(
        first, [&](int j, const float* sums) { second[j] = activate(sums); });
    weights(index).template multiply<2>(second, [&](int j, const float* sums) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < 4 * kRows; ++i)
        outputs[i / 4].held(4 * j + i % 4) = sums[i / 4 * 2 + i / 2 % 2 * 4 + i % 2];
    });
  }

  /// One warpgroup to a multiprocessor, while there are enough of those. Blocks stay for all their
  /// rows, since each has to fetch the packed weights. Few items on a free GPU go one to a warp or
  /// so, which then need not follow the branches of many.
  static ForwardGrid grid(const GpuState& state, int items, int sets) {
    const int units = cuda(state.device).units();
    const int threads = items <= units * kWarpgroup / 2 ? kWarpgroup : kMostThreads;
    const int warps = threads / kWarp;
    const int per_warp =
        is_crowded(state) ? kTile : std::min(divide_up(items, units * warps), kTile);
    const int side_by_side = std::min(kMostBytes / Weights::kBytes / sets, 2);
    const int blocks = std::min(divide_up(items, warps * per_warp), side_by_side * units);
    return {{dim3(blocks), threads, sets * Weights::kBytes}, per_warp};
  }

 private:
  LOCKSTEP_DEVICE static Fragment activate(const float* sums) {
    Fragment tile = leaky_relu(narrow(sums));
    if constexpr (kRows == 1) tile.block[1] = tile.block[3] = 0;
    return tile;
  }

  LOCKSTEP_DEVICE Weights weights(int index) const {
    return Weights(shared_ + index * Weights::kBytes);
  }

  const GpuView& view_;
  std::byte* shared_;
  const std::byte* first_set_;
  Fragment input_[kInputs / kTile] = {};
};

}  // namespace lockstep
