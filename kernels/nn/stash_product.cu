// The second half of the general path's gradient.
#include "nn/fragment.cuh"
#include "nn/gpu_state.hpp"

namespace lockstep {
namespace {

constexpr int kPatchesPerBlock = 4;

/// A warp sums deltas times inputs for one patch, over one partial's rows in their order.
__global__ void __launch_bounds__(kPatchesPerBlock* kWarp)
    stash_product_kernel(const __grid_constant__ GpuView view, std::span<const Patch> patches,
                         Batch batch) {
  const unsigned patch_index = blockIdx.x * kPatchesPerBlock + warp_in_block();
  const Patch patch = patches[min(patch_index, static_cast<unsigned>(patches.size()) - 1)];
  await_previous_kernel();
  if (patch_index >= patches.size()) return;
  const GpuLayer& layer = view.geometry.networks[patch.network].layers[patch.layer];
  const int lane = static_cast<int>(blockIdx.y) / partials_per_lane(batch);
  const int first =
      static_cast<int>(blockIdx.y) % partials_per_lane(batch) * (kPartialRows / kTile);
  const int last = min(first + kPartialRows / kTile, divide_up(batch.rows, kTile));
  const std::int64_t lane_row = lane * slabs_per_lane(batch) * (kSlabRows / kTile);

  float sums[Patch::kOutTiles][Patch::kInTiles][8] = {};
  float bias_sums[Patch::kOutTiles][4] = {};
#pragma unroll 2
  for (int row_tile = first; row_tile < last; ++row_tile) {
    const Fragment* row = reinterpret_cast<const Fragment*>(view.stash) + thread_in_warp() +
                          (lane_row + row_tile) * view.geometry.stash_tiles * kWarp;
    Fragment deltas[Patch::kOutTiles];
    Fragment inputs[Patch::kInTiles];
    LOCKSTEP_UNROLL
    for (int o = 0; o < Patch::kOutTiles; ++o) {
      deltas[o] = row[(layer.stashed_delta + min(patch.out_tile + o, layer.out_tiles - 1)) * kWarp];
    }
    LOCKSTEP_UNROLL
    for (int i = 0; i < Patch::kInTiles; ++i) {
      inputs[i] = row[(layer.stashed_input + min(patch.in_tile + i, layer.in_tiles - 1)) * kWarp];
    }
    LOCKSTEP_UNROLL
    for (int o = 0; o < Patch::kOutTiles; ++o) {
      // Swapping the two blocks off the diagonal completes the transpose.
      const Word* block = deltas[o].block;
      const Fragment transposed{{block[0], block[2], block[1], block[3]}};
      LOCKSTEP_UNROLL
      for (int i = 0; i < Patch::kInTiles; ++i) multiply_add(sums[o][i], transposed, inputs[i]);
      multiply_add_half(bias_sums[o], transposed, kTwoOnes, kTwoOnes);
    }
  }

  __nv_bfloat16* partial = view.partials + std::int64_t{blockIdx.y} * view.geometry.partial_values;
  LOCKSTEP_UNROLL
  for (int o = 0; o < Patch::kOutTiles; ++o) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < Patch::kInTiles; ++i) {
      store_weight_partial(partial, layer, patch.out_tile + o, patch.in_tile + i, sums[o][i]);
    }
    if (patch.in_tile == 0) store_bias_partial(partial, layer, patch.out_tile + o, bias_sums[o]);
  }
}

}  // namespace

void multiply_stash(GpuState& state, Batch batch) {
  const dim3 blocks(divide_up(static_cast<int>(state.patches.size()), kPatchesPerBlock),
                    batch.lanes * partials_per_lane(batch));
  launch(state.device, stash_product_kernel, {blocks, kPatchesPerBlock * kWarp, 0, 50}, state.view,
         std::span<const Patch>(state.patches.span()), batch);
}

}  // namespace lockstep
