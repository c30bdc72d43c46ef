// Forward pass, loss and backward pass in one kernel, for the default shape on Hopper. A block
// takes one partial's rows, or those of two short ones, and nothing but the partials leaves the
// multiprocessor. A partial's bits depend on its rows alone: each sum runs over inputs or rows in
// order.
#pragma once

#include "nn/quad_row.cuh"
#include "nn/resident_weights.cuh"

namespace lockstep::fused {

constexpr int kInputs = kFusedWidths.inputs;
constexpr int kHidden = kFusedWidths.hidden;
constexpr int kOutputs = kMostOutputs;
constexpr int kThreads = 2 * kWarpgroup;
constexpr int kOnesBytes = 1024;
using Weights = ResidentWeights<kInputs, kHidden>;

/// Each warp takes `row_tiles` tiles of 16 rows.
constexpr int rows_of(int row_tiles) { return row_tiles * kTile * (kThreads / kWarp); }
constexpr int activation_bytes(int row_tiles) {
  return rows_of(row_tiles) * (kInputs + 2 * kHidden) * 2;
}
constexpr int shared_bytes(int row_tiles) {
  return activation_bytes(row_tiles) + kOnesBytes + Weights::kBytes;
}

/// Shared memory holds three matrices of rows, each of which later takes deltas:
///   inputs   then the output's deltas, then the inputs again
///   first    the first hidden layer, then its deltas
///   second   likewise
/// and after them ones, for the biases' gradient, and one network's packed weights. With two
/// partials, each warpgroup has the rows of one.
template <int kRowTiles, int kPartials, class Objective>
class Block {
  static constexpr int kRows = rows_of(kRowTiles);
  static constexpr int kWarpRows = kRowTiles * kTile;
  static constexpr int kPartialWarps = kThreads / kWarp / kPartials;
  static constexpr int kPanel = kRows * kPanelRowBytes;
  template <int kWidth>
  using Tiles = Fragment[kRowTiles][kWidth / kTile];

 public:
  /// Each thread looks up one of its warp's rows.
  LOCKSTEP_DEVICE Block(const GpuView& view, Wave batch, const Objective& objective,
                        std::byte* shared)
      : view_(view),
        objective_(objective),
        shared_(shared),
        base_(shared_address(shared)),
        warp_(warp_in_block()) {
    const int partial = static_cast<int>(blockIdx.x) * kPartials + warp_ / kPartialWarps;
    const int first_row =
        partial % partials_per_lane(batch) * kPartialRows + warp_ % kPartialWarps * kWarpRows;
    real_rows_ = batch.rows - first_row;
    index_ = objective.pick(batch.first_lane + partial / partials_per_lane(batch),
                            min(first_row + thread_in_warp() % kWarpRows, batch.rows - 1));
    input_ = objective.input(index_);
    reinterpret_cast<Word*>(shared + activation_bytes(kRowTiles))[threadIdx.x] = kTwoOnes;
  }

  LOCKSTEP_DEVICE void run(int first_network, int last_network) {
    await_previous_kernel();
    fetch_weights(first_network);
    gather_inputs();
    end_copy_group();
    const auto sample = objective_.sample(index_);
#pragma unroll 1
    for (int network = first_network; network <= last_network; ++network) {
      Tiles<kHidden> hidden;
      publish_copies<0>();
      forward(hidden);
      backward_from_loss(network, sample, hidden);
      backward_through_hidden(network, hidden, network < last_network);
    }
  }

 private:
  LOCKSTEP_DEVICE wgmma::Panels inputs() const { return {base_, kPanel}; }
  LOCKSTEP_DEVICE wgmma::Panels first() const { return inputs().from_panel(1); }
  LOCKSTEP_DEVICE wgmma::Panels second() const { return inputs().from_panel(3); }
  LOCKSTEP_DEVICE SharedAddress ones() const { return base_ + activation_bytes(kRowTiles); }
  LOCKSTEP_DEVICE Weights weights() const {
    return Weights(shared_ + activation_bytes(kRowTiles) + kOnesBytes);
  }
  LOCKSTEP_DEVICE int own_tile(int m) const { return warp_ * kRowTiles + m; }

  LOCKSTEP_DEVICE void gather_inputs() const {
    const int features = view_.geometry.feature_chunks;
    const int chunk = thread_in_warp() % 8;
    LOCKSTEP_UNROLL
    for (int pass = 0; pass < kWarpRows / 4; ++pass) {
      const int row = pass * 4 + thread_in_warp() / 8;
      const std::byte* source = view_.table.row(__shfl_sync(kWholeWarp, input_.row, row));
      if (chunk == features) continue;
      copy_chunk(inputs().chunk(warp_ * kWarpRows + row, chunk),
                 source + (chunk < features ? 16 * chunk : 0), chunk > features);
    }
    if (thread_in_warp() >= kWarpRows) return;
    const SharedAddress to = inputs().chunk(warp_ * kWarpRows + thread_in_warp(), features);
    *reinterpret_cast<Fragment*>(shared_ + (to - base_)) = narrow(input_.extras.data());
  }

  LOCKSTEP_DEVICE void fetch_weights(int network) const {
    weights().fetch(view_.packed_weights + view_.geometry.networks[network].resident_weights);
  }

  LOCKSTEP_DEVICE void forward(Tiles<kHidden>& hidden) const {
    constexpr int kColumns = kInputs / kTile;
    Tiles<kInputs> input;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kRowTiles * kColumns; ++i) {
      input[i / kColumns][i % kColumns] = inputs().load(own_tile(i / kColumns), i % kColumns);
    }
    const auto activate = [&](Tiles<kHidden>& tiles, wgmma::Panels to) {
      return [this, &tiles, to](int m, int j, const float* sums) {
        tiles[m][j] = leaky_relu(narrow(sums));
        to.store(own_tile(m), j, tiles[m][j]);
      };
    };
    Tiles<kHidden> lower;
    weights().template multiply<0, false>(input, activate(lower, first()));
    weights().template multiply<1, false>(lower, activate(hidden, second()));
  }

  /// Outputs become their deltas, in the order of accumulators.
  template <class Sample>
  LOCKSTEP_DEVICE void differentiate(int network, const Sample& sample,
                                     float (&outputs)[kRowTiles][kOutputs / 2]) const {
    LOCKSTEP_UNROLL
    for (int half = 0; half < 2 * kRowTiles; ++half) {
      float* values = outputs[half / 2] + half % 2 * 2;
      const int row_in_warp = half * 8 + fragment_row();
      QuadRow row(row_in_warp < real_rows_);
      LOCKSTEP_UNROLL
      for (int i = 0; i < QuadRow::kHeld; ++i) row.held(i) = values[i / 2 * 4 + i % 2];
      objective_.differentiate(network, shuffle(sample, row_in_warp), row);
      LOCKSTEP_UNROLL
      for (int i = 0; i < QuadRow::kHeld; ++i) values[i / 2 * 4 + i % 2] = row.result(i);
    }
  }

  /// Leaves the second hidden layer's deltas in place of its activations.
  template <class Sample>
  LOCKSTEP_DEVICE void backward_from_loss(int network, const Sample& sample,
                                          Tiles<kHidden>& hidden) const {
    float outputs[kRowTiles][kOutputs / 2];
    weights().template multiply<2, false>(hidden, [&](int m, int j, const float* sums) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < 8; ++i) outputs[m][8 * j + i] = sums[i];
    });
    // One branch around all the rows lets the compiler interleave them.
    if (network == 0) {
      differentiate(0, sample, outputs);
    } else {
      differentiate(Objective::kNetworks - 1, sample, outputs);
    }
    constexpr int kColumns = kOutputs / kTile;
    Tiles<kOutputs> deltas;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kRowTiles * kColumns; ++i) {
      deltas[i / kColumns][i % kColumns] = narrow(outputs[i / kColumns] + i % kColumns * 8);
      inputs().store(own_tile(i / kColumns), i % kColumns, deltas[i / kColumns][i % kColumns]);
    }
    wgmma::publish();
    // The deltas fill one panel, so the two warpgroups share out the layer's inputs.
    const int group = warp_ / 4;
    write_partials<64>(network, 2, inputs(), second().from_panel(group), warp_ % 4, group * 4);
    __syncthreads();
    gather_inputs();
    end_copy_group();
    weights().template multiply<2, true>(deltas, [&](int m, int j, const float* sums) {
      hidden[m][j] = differentiate_leaky_relu(narrow(sums), hidden[m][j]);
      second().store(own_tile(m), j, hidden[m][j]);
    });
  }

  /// A layer's gradient comes before the deltas below it, so that those can be stored as they are
  /// made. Left in registers, they tempt the compiler to keep their float sums there instead, and
  /// spill.
  LOCKSTEP_DEVICE void backward_through_hidden(int network, const Tiles<kHidden>& deltas,
                                               bool another_follows) const {
    const int group = warp_ / 4;
    wgmma::publish();
    write_partials<kHidden>(network, 1, second().from_panel(group), first(), warp_, 0);
    __syncthreads();
    weights().template multiply<1, true>(deltas, [&](int m, int j, const float* sums) {
      first().store(own_tile(m), j,
                    differentiate_leaky_relu(narrow(sums), first().load(own_tile(m), j)));
    });
    publish_copies<0>();
    if (another_follows) fetch_weights(network + 1);
    end_copy_group();
    write_partials<kInputs>(network, 0, first().from_panel(group), inputs(), warp_, 0);
  }

  template <int kWidth>
  LOCKSTEP_DEVICE void write_partials(int network, int index, wgmma::Panels deltas,
                                      wgmma::Panels values, int out_tile, int first_in_tile) const {
    LOCKSTEP_UNROLL
    for (int own = 0; own < kPartials; ++own)
      write_partial<kWidth>(own, network, index, deltas, values, out_tile, first_in_tile);
  }

  /// The warpgroup's part of a layer's gradient: one panel of deltas, times kWidth inputs.
  template <int kWidth>
  LOCKSTEP_DEVICE void write_partial(int own, int network, int index, wgmma::Panels deltas,
                                     wgmma::Panels values, int out_tile, int first_in_tile) const {
    float sums[kWidth / 2] = {};
    float bias_sums[4] = {};
    const auto issue = [&] {
      LOCKSTEP_UNROLL
      for (int step = 0; step < kRows / kTile / kPartials; ++step) {
        const int k = own * (kRows / kTile / kPartials) + step;
        wgmma::add_outer(sums, deltas.rows(k), values.rows(k));
        wgmma::add_column_sums(bias_sums, deltas.rows(k), wgmma::Panels{ones(), 16}.columns(0));
      }
    };
    wgmma::run(issue, sums, bias_sums);
    const GpuLayer& layer = view_.geometry.networks[network].layers[index];
    __nv_bfloat16* partial = view_.partials + (std::int64_t{blockIdx.x} * kPartials + own) *
                                                  view_.geometry.partial_values;
    LOCKSTEP_UNROLL
    for (int j = 0; j < kWidth / kTile; ++j) {
      store_weight_partial(partial, layer, out_tile, first_in_tile + j, sums + 8 * j);
    }
    if (first_in_tile == 0) store_bias_partial(partial, layer, out_tile, bias_sums);
  }

  const GpuView& view_;
  const Objective& objective_;
  std::byte* shared_;
  SharedAddress base_;
  int warp_;
  int real_rows_;  ///< Of the batch, from this warp's first on.
  int index_;
  Input input_;
};

/// With a second dimension to the grid, each network has a block of its own. The bits are the same.
template <int kRowTiles, int kPartials, class Objective>
struct GradientKernel {
  static constexpr int kThreads = fused::kThreads;
  static constexpr int kLeastBlocks = 1;

  GpuView view;
  Wave batch;
  Objective objective;

  LOCKSTEP_DEVICE void operator()() const {
    if constexpr (kHasWgmma) {
      extern __shared__ __align__(1024) std::byte fused_memory[];
      const int first = static_cast<int>(blockIdx.y);
      Block<kRowTiles, kPartials, Objective>(view, batch, objective, fused_memory)
          .run(first, gridDim.y > 1 ? first : Objective::kNetworks - 1);
    } else {
      __trap();
    }
  }
};

template <class Objective>
void write_partials(GpuState& state, Wave batch, const Objective& objective) {
  const int partials = batch.lanes * partials_per_lane(batch);
  const int units = cuda(state.device).units();
  const auto start = [&]<int kRowTiles, int kPartials>() {
    const int blocks = partials / kPartials;
    const dim3 grid(blocks, blocks * Objective::kNetworks <= units ? Objective::kNetworks : 1);
    launch_member(state.device, {grid, kThreads, shared_bytes(kRowTiles)},
                  GradientKernel<kRowTiles, kPartials, Objective>{state.view, batch, objective});
  };
  static_assert(rows_of(2) == kPartialRows);
  if (batch.rows > rows_of(1)) return start.template operator()<2, 1>();
  // A block waits for memory about as long with twice the rows, so on a full GPU it takes two
  // lanes.
  if (partials * Objective::kNetworks > units && partials % 2 == 0)
    return start.template operator()<2, 2>();
  start.template operator()<1, 1>();
}

}  // namespace lockstep::fused
