#pragma once

#include "nn/async_copy.cuh"
#include "nn/gpu_state.hpp"
#include "nn/quad_row.cuh"

namespace lockstep {

constexpr int kSlabThreads = 4 * kSlabRows;

/// kSlabRows rows on their way through a network of any shape, in a block's shared memory. The
/// warps share out each layer's columns, and read the weights through the cache. Outside products,
/// four threads look after each row. A row's sums run over its inputs in order, whatever rows are
/// beside it.
class Slab {
 public:
  static constexpr int kRowTiles = kSlabRows / kTile;
  static constexpr int kWarps = kSlabThreads / kWarp;

  LOCKSTEP_DEVICE Slab(const GpuView& view, std::byte* shared)
      : view_(view),
        packed_weights_(view.packed_weights),
        row_bytes_(slab_row_bytes(view.geometry)),
        current_(shared),
        next_(shared + kSlabRows * row_bytes_),
        outputs_(reinterpret_cast<float*>(shared + 2 * kSlabRows * row_bytes_)) {}

  LOCKSTEP_DEVICE static int own_row() { return static_cast<int>(threadIdx.x / 4); }

  LOCKSTEP_DEVICE void use_weights(const std::byte* weights) { packed_weights_ = weights; }

  LOCKSTEP_DEVICE void set_input(const Input& input, const GpuNetwork& network) {
    const auto* source = reinterpret_cast<const Fragment*>(view_.table.row(input.row));
    auto* row = reinterpret_cast<Fragment*>(current_ + own_row() * row_bytes_);
    const int features = view_.geometry.feature_chunks;
    const int chunks = 2 * network.layers[0].in_tiles;
    const Fragment extras = narrow(input.extras.data());
#pragma unroll 2
    for (int chunk = static_cast<int>(threadIdx.x % 4); chunk < chunks; chunk += 4) {
      Fragment values = chunk == features ? extras : Fragment{};
      if (chunk < features) values = source[chunk];
      row[chunk] = values;
    }
    __syncthreads();
  }

  /// Takes the rows through a network. `keep(layer, row tile, column tile, values)` sees the input
  /// of each later layer.
  template <class Keep>
  LOCKSTEP_DEVICE void forward(const GpuNetwork& network, Keep keep) {
    for (int index = 0; index < network.depth; ++index) {
      multiply<false>(network.layers[index], [&](int row, int column, const float* sums) {
        const Fragment activation = leaky_relu(narrow(sums));
        store_next(row, column, activation);
        keep(index + 1, row, column, activation);
      });
    }
    const int stride = slab_output_stride(view_.geometry);
    multiply<false>(network.layers[network.depth], [&](int row, int column, const float* sums) {
      float* corner =
          outputs_ + (row * kTile + fragment_row()) * stride + column * kTile + fragment_column();
      LOCKSTEP_UNROLL
      for (int i = 0; i < 4; ++i) {
        *reinterpret_cast<float2*>(corner + i % 2 * 8 * stride + i / 2 * 8) = {sums[2 * i],
                                                                               sums[2 * i + 1]};
      }
    });
  }

  LOCKSTEP_DEVICE QuadRow outputs(const GpuNetwork& network, bool is_real) const {
    const float* values = outputs_ + own_row() * slab_output_stride(view_.geometry);
    const int columns = network.layers[network.depth].out_tiles * kTile;
    QuadRow row(is_real);
    LOCKSTEP_UNROLL
    for (int i = 0; i < QuadRow::kHeld; ++i) {
      row.held(i) = i * 4 < columns ? values[QuadRow::column(i)] : 0;
    }
    return row;
  }

  /// Makes the last layer's deltas the current rows.
  LOCKSTEP_DEVICE void set_deltas(const QuadRow& row, const GpuNetwork& network) {
    auto* deltas = reinterpret_cast<__nv_bfloat162*>(current_ + own_row() * row_bytes_);
    const int columns = network.layers[network.depth].out_tiles * kTile;
    LOCKSTEP_UNROLL
    for (int i = 0; i < QuadRow::kHeld; i += 2) {
      if (i * 4 >= columns) break;
      deltas[QuadRow::column(i) / 2] = __floats2bfloat162_rn(row.result(i), row.result(i + 1));
    }
    __syncthreads();
  }

  LOCKSTEP_DEVICE Fragment load_current(int row, int column) const {
    const int thread = thread_in_warp();
    return load_shared(shared_address(current_) + (row * kTile + thread % 16) * row_bytes_ +
                       column * 32 + thread / 16 * 16);
  }

  LOCKSTEP_DEVICE void store_next(int row, int column, const Fragment& tile) {
    std::byte* corner = next_ + (row * kTile + fragment_row()) * row_bytes_ +
                        2 * (column * kTile + fragment_column());
    LOCKSTEP_UNROLL
    for (int i = 0; i < 4; ++i) {
      *reinterpret_cast<Word*>(corner + i % 2 * 8 * row_bytes_ + i / 2 * 16) = tile.block[i];
    }
  }

  /// Multiplies the current rows by a layer's weights, or backwards by their transpose, and gives
  /// each tile to `done(row tile, column tile, sums)`. The next rows then become the current ones.
  template <bool kBackward, class Done>
  LOCKSTEP_DEVICE void multiply(const GpuLayer& layer, Done done) {
    const int inner = kBackward ? layer.out_tiles : layer.in_tiles;
    const int columns = kBackward ? layer.in_tiles : layer.out_tiles;
    const auto* matrix = reinterpret_cast<const Fragment*>(
        packed_weights_ + (kBackward ? layer.transposed : layer.weights));
    const auto* biases = reinterpret_cast<const float*>(packed_weights_ + layer.biases);
    for (int column = warp_in_block(); column < columns; column += kWarps) {
      float sums[kRowTiles][8] = {};
      if constexpr (!kBackward) {
        LOCKSTEP_UNROLL
        for (auto& tile : sums) start_at_biases(tile, biases + column * kTile);
      }
      add_products(sums, matrix + column * inner * kWarp + thread_in_warp(), inner);
      LOCKSTEP_UNROLL
      for (int row = 0; row < kRowTiles; ++row) done(row, column, sums[row]);
    }
    std::byte* const used = current_;
    current_ = next_;
    next_ = used;
    __syncthreads();
  }

 private:
  /// Weights are asked for several tiles ahead of their use.
  LOCKSTEP_DEVICE void add_products(float (&sums)[kRowTiles][8], const Fragment* weights,
                                    int inner) const {
    constexpr int kAhead = 4;
    const auto add = [&](int k, const Fragment& b) {
      LOCKSTEP_UNROLL
      for (int row = 0; row < kRowTiles; ++row) multiply_add(sums[row], load_current(row, k), b);
    };
    int k = 0;
    for (; k + kAhead <= inner; k += kAhead) {
      Fragment b[kAhead];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kAhead; ++i) b[i] = weights[(k + i) * kWarp];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kAhead; ++i) add(k + i, b[i]);
    }
#pragma unroll 1
    for (; k < inner; ++k) add(k, Fragment(weights[k * kWarp]));
  }

  const GpuView& view_;
  const std::byte* packed_weights_;
  int row_bytes_;
  std::byte* current_;
  std::byte* next_;
  float* outputs_;
};

/// Half of the multiprocessor's memory is left to the cache that serves the weights.
inline Grid slab_grid(const GpuState& state, dim3 blocks) {
  return {blocks, kSlabThreads, slab_bytes(state.view.geometry), 50};
}

}  // namespace lockstep
