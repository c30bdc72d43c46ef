// The second half of the general path's gradient.
#include "nn/async_copy.cuh"
#include "nn/saved_activations.cuh"

namespace lockstep {
namespace {

constexpr int kWarps = 4;
/// The warps lie two by two over a patch, and take every other tile each way.
constexpr int kOwnTiles = Patch::kTiles / 2;
/// The saved activations are larger than the cache, so this many row tiles are on their way at
/// once.
constexpr int kStages = 6;

/// One row tile of a patch: its deltas, and then its inputs.
using Stage = Fragment[2 * Patch::kTiles][kWarp];

/// A thread's part in copying a patch's row tiles, one after the other.
class PatchFeed {
 public:
  LOCKSTEP_DEVICE PatchFeed(const GpuView& view, const Patch& patch, int first_row_tile)
      : stride_(view.geometry.saved_tiles * kWarp), first_(warp_in_block() * kEach) {
    const GpuLayer& layer = view.geometry.networks[patch.network].layers[patch.layer];
    const bool has_deltas = first_ < Patch::kTiles;
    const int tile = first_ % Patch::kTiles + (has_deltas ? patch.out_tile : patch.in_tile);
    count_ = (has_deltas ? layer.out_tiles : layer.in_tiles) - tile;
    next_ = &saved_tile(view, first_row_tile,
                        (has_deltas ? layer.saved_delta : layer.saved_input) + tile);
  }

  LOCKSTEP_DEVICE void fetch_next(Stage& stage) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kEach; ++i) {
      if (i < count_)
        copy_chunk(shared_address(&stage[first_ + i][thread_in_warp()]), next_ + i * kWarp);
    }
    next_ += stride_;
  }

 private:
  static constexpr int kEach = 2 * Patch::kTiles / kWarps;

  int stride_;
  int first_;
  int count_;
  const Fragment* next_;
};

class PatchSums {
 public:
  LOCKSTEP_DEVICE PatchSums(const GpuView& view, const Patch& patch)
      : patch_(patch),
        layer_(view.geometry.networks[patch.network].layers[patch.layer]),
        warp_(warp_in_block()) {}

  /// Tiles past the layer's are whatever the stage holds, and their sums are never stored.
  LOCKSTEP_DEVICE void add(const Stage& stage) {
    Fragment deltas[kOwnTiles];
    Fragment inputs[kOwnTiles];
    LOCKSTEP_UNROLL
    for (int i = 0; i < kOwnTiles; ++i) {
      // Swapping the two blocks off the diagonal completes the transpose.
      const Fragment tile = stage[own_out(i)][thread_in_warp()];
      deltas[i] = {{tile.block[0], tile.block[2], tile.block[1], tile.block[3]}};
      inputs[i] = stage[Patch::kTiles + own_in(i)][thread_in_warp()];
    }
    LOCKSTEP_UNROLL
    for (int o = 0; o < kOwnTiles; ++o) {
      if (o == kOwnTiles / 2 && patch_.out_tile + Patch::kTiles / 2 >= layer_.out_tiles) break;
      LOCKSTEP_UNROLL
      for (int i = 0; i < kOwnTiles; ++i) multiply_add(weights_[o][i], deltas[o], inputs[i]);
      multiply_add_half(biases_[o], deltas[o], kTwoOnes, kTwoOnes);
    }
  }

  LOCKSTEP_DEVICE void store(__nv_bfloat16* partial) const {
    LOCKSTEP_UNROLL
    for (int o = 0; o < kOwnTiles; ++o) {
      const int out_tile = patch_.out_tile + own_out(o);
      LOCKSTEP_UNROLL
      for (int i = 0; i < kOwnTiles; ++i)
        store_weight_partial(partial, layer_, out_tile, patch_.in_tile + own_in(i), weights_[o][i]);
      if (patch_.in_tile + own_in(0) == 0)
        store_bias_partial(partial, layer_, out_tile, biases_[o]);
    }
  }

 private:
  LOCKSTEP_DEVICE int own_out(int index) const { return 2 * index + warp_ / 2; }
  LOCKSTEP_DEVICE int own_in(int index) const { return 2 * index + warp_ % 2; }

  Patch patch_;
  GpuLayer layer_;
  int warp_;
  float weights_[kOwnTiles][kOwnTiles][8] = {};
  float biases_[kOwnTiles][4] = {};
};

/// A block sums deltas times inputs for one patch, over one partial's rows in their order.
struct WeightGradientKernel {
  static constexpr int kThreads = kWarps * kWarp;
  static constexpr int kLeastBlocks = 2;

  GpuView view;
  const Patch* patches;
  Batch batch;

  LOCKSTEP_DEVICE void operator()() const {
    extern __shared__ __align__(16) std::byte stage_memory[];
    auto* stages = reinterpret_cast<Stage*>(stage_memory);
    PatchSums sums(view, patches[blockIdx.x]);
    // The last rows come first, because they are still in the cache.
    const auto partial = static_cast<int>(gridDim.y - 1 - blockIdx.y);
    const int in_lane = partial % partials_per_lane(batch) * (kPartialRows / kTile);
    const int first = partial / partials_per_lane(batch) * tiles_per_lane(batch) + in_lane;
    const int count = min(kPartialRows / kTile, divide_up(batch.rows, kTile) - in_lane);
    PatchFeed feed(view, patches[blockIdx.x], first);
    await_previous_kernel();
#pragma unroll 1
    for (int i = 1 - kStages; i < count; ++i) {
      await_copy_groups<kStages - 2>();
      __syncthreads();
      if (const unsigned ahead = i + kStages - 1; std::cmp_less(ahead, count))
        feed.fetch_next(stages[ahead % kStages]);
      end_copy_group();
      if (i >= 0) sums.add(stages[static_cast<unsigned>(i) % kStages]);
    }
    sums.store(view.partials + std::int64_t{partial} * view.geometry.partial_values);
  }
};

}  // namespace

void multiply_saved(GpuState& state, Wave wave) {
  const std::vector<int>& firsts = state.layout->first_patches;
  const int first = firsts[wave.first_network];
  const dim3 blocks(firsts[wave.first_network + wave.networks] - first,
                    wave.lanes * partials_per_lane(wave));
  launch_member(state.device, {blocks, kWarps * kWarp, kStages * sizeof(Stage)},
                WeightGradientKernel{state.view, state.layout->patches.data() + first, wave});
}

}  // namespace lockstep
