#pragma once

#include "nn/saved_activations.cuh"
#include "nn/slab.cuh"

namespace lockstep {

/// The first half of the general path's gradient: takes one slab of one lane through one network
/// and back, and saves each layer's inputs and deltas. Rows past the batch get deltas of 0.
template <class Objective>
LOCKSTEP_DEVICE void backpropagate_slab(const GpuView& view, Wave batch,
                                        const Objective& objective) {
  extern __shared__ __align__(16) std::byte slab_memory[];
  Slab slab(view, slab_memory);
  const int number = batch.first_network + static_cast<int>(blockIdx.y);
  const GpuNetwork& network = view.geometry.networks[number];
  const int block = static_cast<int>(blockIdx.x);
  const int row = block % slabs_per_lane(batch) * kSlabRows + Slab::own_row();
  const int index =
      objective.pick(batch.first_lane + block / slabs_per_lane(batch), min(row, batch.rows - 1));
  slab.set_input(objective.input(index), network);
  await_previous_kernel();
  const auto sample = objective.sample(index);

  const auto saved = [&](int row_tile, int tile) -> Fragment& {
    return saved_tile(view, block * Slab::kRowTiles + row_tile, tile);
  };
  const auto save_current = [&](int first, int columns) {
    for (int i = warp_in_block(); i < Slab::kRowTiles * columns; i += Slab::kWarps) {
      const int row_tile = i % Slab::kRowTiles;
      const int column = i / Slab::kRowTiles;
      saved(row_tile, first + column) = transpose_blocks(slab.load_current(row_tile, column));
    }
  };

  save_current(network.layers[0].saved_input, network.layers[0].in_tiles);
  slab.forward(network, [&](int layer, int row_tile, int column, const Fragment& values) {
    saved(row_tile, network.layers[layer].saved_input + column) = transpose_blocks(values);
  });
  QuadRow outputs = slab.outputs(network, row < batch.rows);
  objective.differentiate(number, sample, outputs);
  slab.set_deltas(outputs, network);
  const GpuLayer& last = network.layers[network.depth];
  save_current(last.saved_delta, last.out_tiles);
  for (int layer = network.depth; layer > 0; --layer) {
    slab.multiply<true>(network.layers[layer], [&](int row_tile, int column, const float* sums) {
      // This thread saved these activations itself.
      const Fragment activation = saved(row_tile, network.layers[layer].saved_input + column);
      const Fragment delta = differentiate_leaky_relu(narrow(sums), transpose_blocks(activation));
      slab.store_next(row_tile, column, delta);
      saved(row_tile, network.layers[layer - 1].saved_delta + column) = transpose_blocks(delta);
    });
  }
}

template <class Objective>
struct BackpropagateKernel {
  static constexpr int kThreads = kSlabThreads;
  static constexpr int kLeastBlocks = 4;

  GpuView view;
  Wave batch;
  Objective objective;

  LOCKSTEP_DEVICE void operator()() const { backpropagate_slab(view, batch, objective); }
};

}  // namespace lockstep
