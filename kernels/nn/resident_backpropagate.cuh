#pragma once

#include "nn/resident_rows.cuh"
#include "nn/stash.cuh"

namespace lockstep {

/// Takes a warp's tile of rows through the network and back. One past the batch leaves no trace.
template <int kInputs, int kHidden, class Objective>
LOCKSTEP_DEVICE void backpropagate_tile(const GpuView& view, Wave batch, const Objective& objective,
                                        const ResidentImage<kInputs, kHidden>& image, int tile) {
  const int network = static_cast<int>(blockIdx.y);
  const auto& layers = view.geometry.networks[network].layers;
  const int lane = tile / tiles_per_lane(batch);
  const int first_row = tile % tiles_per_lane(batch) * kTile;
  const auto stash = [&](int first, int columns, int column, const Fragment& values) {
    if (lane < batch.lanes && column < columns)
      stashed(view, tile, first + column) = transpose_blocks(values);
  };
  const auto stash_input = [&](int layer, int column, const Fragment& values) {
    stash(layers[layer].stashed_input, layers[layer].in_tiles, column, values);
  };

  ResidentRows<kInputs, kHidden> rows;
  const int index = objective.pick(batch.first_lane + min(lane, batch.lanes - 1),
                                   min(first_row + rows.own_row(), batch.rows - 1));
  rows.set_input(view, objective.input(index));
  const auto sample = objective.sample(index);
  LOCKSTEP_UNROLL
  for (int column = 0; column < kInputs / kTile; ++column)
    stash_input(0, column, rows.input[0][column]);

  const int real_rows = lane < batch.lanes ? batch.rows - first_row : 0;
  QuadRow outputs[2] = {QuadRow(fragment_row() < real_rows),
                        QuadRow(fragment_row() + 8 < real_rows)};
  rows.forward(image, outputs, stash_input);
  LOCKSTEP_UNROLL
  for (int half = 0; half < 2; ++half)
    objective.differentiate(network, shuffle(sample, half, 4), outputs[half]);
  rows.backward(image, outputs, [&](int layer, int column, const Fragment& deltas) {
    stash(layers[layer].stashed_delta, layers[layer].out_tiles, column, deltas);
  });
}

/// What `backpropagate_kernel` does, to the same bits, for a network that fits in Hopper's shared
/// memory. Blocks stay for many rows, since each has to fetch the image.
template <int kInputs, int kHidden, class Objective>
__global__ void __launch_bounds__(2 * kWarpgroup, 1)
    resident_backpropagate_kernel(const __grid_constant__ GpuView view, Wave batch,
                                  const __grid_constant__ Objective objective) {
  if constexpr (kHasWgmma) {
    extern __shared__ __align__(1024) std::byte resident_memory[];
    const ResidentImage<kInputs, kHidden> image(resident_memory);
    await_previous_kernel();
    image.fetch(view.image + view.geometry.networks[blockIdx.y].resident_image);
    end_copy_group();
    publish_copies<0>();
    constexpr int kWarps = 2 * kWarpgroup / kWarp;
    for (int first = static_cast<int>(blockIdx.x) * kWarps;
         first < batch.lanes * tiles_per_lane(batch);
         first += static_cast<int>(gridDim.x) * kWarps) {
      backpropagate_tile(view, batch, objective, image, first + warp_in_block());
    }
  } else {
    __trap();
  }
}

template <class Objective>
void backpropagate_resident(GpuState& state, Wave wave, const Objective& objective) {
  const int units = cuda(state.device).properties().multiProcessorCount / Objective::kNetworks;
  const dim3 blocks(
      std::min(divide_up(wave.lanes * tiles_per_lane(wave), 2 * kWarpgroup / kWarp), units),
      Objective::kNetworks);
  with_widths(*state.resident, [&]<int kInputs, int kHidden>() {
    // The narrowest has the fused kernel.
    if constexpr (Widths{kInputs, kHidden} != kFusedWidths) {
      launch(state.device, resident_backpropagate_kernel<kInputs, kHidden, Objective>,
             {blocks, 2 * kWarpgroup, state.resident->bytes()}, state.view, wave, objective);
    }
  });
}

}  // namespace lockstep
