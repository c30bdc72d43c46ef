#pragma once

#include "nn/resident_rows.cuh"
#include "nn/saved_activations.cuh"

namespace lockstep {

/// A warp's tile of rows, looked up. One past the batch has no real rows, and leaves no trace.
struct RowTile {
  template <class Objective>
  LOCKSTEP_DEVICE RowTile(Wave batch, const Objective& objective, int place) : number(place) {
    const int lane = number / tiles_per_lane(batch);
    const int first_row = number % tiles_per_lane(batch) * kTile;
    real_rows = lane < batch.lanes ? batch.rows - first_row : 0;
    index = objective.pick(batch.first_lane + min(lane, batch.lanes - 1),
                           min(first_row + own_resident_row(), batch.rows - 1));
    input = objective.input(index);
  }

  int number;
  int real_rows;
  int index;
  Input input;
};

/// Takes a tile through the network and back, and meanwhile asks for the next one's features.
template <int kInputs, int kHidden, class Objective>
LOCKSTEP_DEVICE void backpropagate_tile(const GpuView& view, const Objective& objective,
                                        const ResidentWeights<kInputs, kHidden>& weights,
                                        const RowTile& tile, const RowTile& next) {
  const int network = static_cast<int>(blockIdx.y);
  const auto& layers = view.geometry.networks[network].layers;
  Fragment* const saved = &saved_tile(view, tile.number, 0);
  const auto keep = [&](int first, int columns, int column, const Fragment& values) {
    const Fragment transposed = transpose_blocks(values);
    if (column < (tile.real_rows > 0 ? columns : 0))
      (saved + first * kWarp)[column * kWarp] = transposed;
  };
  const auto keep_input = [&](int layer, int column, const Fragment& values) {
    keep(layers[layer].saved_input, layers[layer].in_tiles, column, values);
  };

  ResidentRows<kInputs, kHidden> rows;
  rows.set_input(view, tile.input);
  const auto sample = objective.sample(tile.index);
  LOCKSTEP_UNROLL
  for (int column = 0; column < kInputs / kTile; ++column)
    keep_input(0, column, rows.input[0][column]);
  QuadRow outputs[2] = {QuadRow(fragment_row() < tile.real_rows),
                        QuadRow(fragment_row() + 8 < tile.real_rows)};
  rows.forward(weights, outputs, keep_input);
  if (thread_in_quad() < 2) prefetch_row(view.table, next.input.row);
  LOCKSTEP_UNROLL
  for (int half = 0; half < 2; ++half)
    objective.differentiate(network, shuffle(sample, half, 4), outputs[half]);
  rows.backward(weights, outputs, [&](int layer, int column, const Fragment& deltas) {
    keep(layers[layer].saved_delta, layers[layer].out_tiles, column, deltas);
  });
}

/// What `backpropagate_slab` does, to the same bits, for a network that fits in Hopper's shared
/// memory. Blocks stay for many rows, since each has to fetch the packed weights.
template <int kInputs, int kHidden, class Objective>
struct ResidentBackpropagateKernel {
  static constexpr int kThreads = 2 * kWarpgroup;
  static constexpr int kLeastBlocks = 1;

  GpuView view;
  Wave batch;
  Objective objective;

  LOCKSTEP_DEVICE void operator()() const {
    if constexpr (kHasWgmma) {
      extern __shared__ __align__(1024) std::byte resident_memory[];
      const ResidentWeights<kInputs, kHidden> weights(resident_memory);
      constexpr int kWarps = 2 * kWarpgroup / kWarp;
      RowTile tile(batch, objective, static_cast<int>(blockIdx.x) * kWarps + warp_in_block());
      await_previous_kernel();
      weights.fetch(view.packed_weights + view.geometry.networks[blockIdx.y].resident_weights);
      end_copy_group();
      prefetch_row(view.table, tile.input.row);
      publish_copies<0>();
      while (tile.number / kWarps * kWarps < batch.lanes * tiles_per_lane(batch)) {
        const RowTile next(batch, objective, tile.number + static_cast<int>(gridDim.x) * kWarps);
        backpropagate_tile(view, objective, weights, tile, next);
        tile = next;
      }
    } else {
      __trap();
    }
  }
};

template <class Objective>
void backpropagate_resident(GpuState& state, Wave wave, const Objective& objective) {
  const int units = std::max(cuda(state.device).units() / Objective::kNetworks, 1);
  const dim3 blocks(
      std::min(divide_up(wave.lanes * tiles_per_lane(wave), 2 * kWarpgroup / kWarp), units),
      Objective::kNetworks);
  with_widths(*state.resident, [&]<int kInputs, int kHidden>() {
    // The narrowest has the fused kernel.
    if constexpr (Widths{kInputs, kHidden} != kFusedWidths) {
      launch_member(
          state.device, {blocks, 2 * kWarpgroup, state.resident->bytes()},
          ResidentBackpropagateKernel<kInputs, kHidden, Objective>{state.view, wave, objective});
    }
  });
}

}  // namespace lockstep
