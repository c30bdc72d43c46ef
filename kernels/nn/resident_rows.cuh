#pragma once

#include "nn/quad_row.cuh"
#include "nn/resident_weights.cuh"

namespace lockstep {

/// The first two threads of each quad look after one of a warp's rows each.
LOCKSTEP_DEVICE int own_resident_row() { return thread_in_quad() % 2 * 8 + fragment_row(); }

/// A warp's 16 rows on their way through a resident network. They stay in registers from input to
/// output, so warpgroups never wait for each other.
template <int kInputs, int kHidden>
struct ResidentRows {
  using Weights = ResidentWeights<kInputs, kHidden>;

  LOCKSTEP_DEVICE void set_input(const GpuView& view, const Input& own) {
    const int features = view.geometry.feature_chunks;
    LOCKSTEP_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto* row = reinterpret_cast<const Word*>(view.table.row(shuffle(own.row, half, 4)));
      const Fragment all_extras = shuffle(narrow(own.extras.data()), half, 4);
      Word extras = all_extras.block[0];
      LOCKSTEP_UNROLL
      for (int i = 1; i < 4; ++i) extras = thread_in_quad() == i ? all_extras.block[i] : extras;
      LOCKSTEP_UNROLL
      for (int chunk = 0; chunk < kInputs / kChunkValues; ++chunk) {
        Word word = chunk == features ? extras : 0;
        if (chunk < features) word = row[4 * chunk + thread_in_quad()];
        input[0][chunk / 2].block[chunk % 2 * 2 + half] = word;
      }
    }
  }

  /// `keep(layer, column tile, values)` sees the input of each later layer.
  template <class Keep>
  LOCKSTEP_DEVICE void forward(const Weights& weights, QuadRow (&outputs)[2], Keep keep) {
    weights.template multiply<0, false>(input, [&](int, int j, const float* sums) {
      keep(1, j, lower[0][j] = leaky_relu(narrow(sums)));
    });
    weights.template multiply<1, false>(lower, [&](int, int j, const float* sums) {
      keep(2, j, upper[0][j] = leaky_relu(narrow(sums)));
    });
    weights.template multiply<2, false>(upper, [&](int, int j, const float* sums) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < 8; ++i) outputs[i / 2 % 2].held(held_at(j, i)) = sums[i];
    });
  }

  /// `keep(layer, column tile, deltas)` sees the deltas of each layer's outputs.
  template <class Keep>
  LOCKSTEP_DEVICE void backward(const Weights& weights, const QuadRow (&deltas)[2], Keep keep) {
    Fragment last[1][kMostOutputs / kTile];
    LOCKSTEP_UNROLL
    for (int j = 0; j < kMostOutputs / kTile; ++j) {
      float values[8];
      LOCKSTEP_UNROLL
      for (int i = 0; i < 8; ++i) values[i] = deltas[i / 2 % 2].result(held_at(j, i));
      keep(2, j, last[0][j] = narrow(values));
    }
    weights.template multiply<2, true>(last, [&](int, int j, const float* sums) {
      keep(1, j, upper[0][j] = differentiate_leaky_relu(narrow(sums), upper[0][j]));
    });
    weights.template multiply<1, true>(upper, [&](int, int j, const float* sums) {
      keep(0, j, differentiate_leaky_relu(narrow(sums), lower[0][j]));
    });
  }

  Fragment input[1][kInputs / kTile];
  Fragment lower[1][kHidden / kTile];
  Fragment upper[1][kHidden / kTile];

 private:
  /// Where a QuadRow holds one of the sums of a column tile.
  LOCKSTEP_DEVICE static int held_at(int tile, int sum) { return 4 * tile + sum / 4 * 2 + sum % 2; }
};

}  // namespace lockstep
