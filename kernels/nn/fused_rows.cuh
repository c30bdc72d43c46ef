// What the blocks of the fused gradient kernel have in common. A block takes the rows of one
// partial, or of two short ones, and a warp has 16 of them. A partial's bits depend on its rows
// alone: each sum runs over inputs or rows in order.
#pragma once

#include "nn/quad_row.cuh"
#include "nn/resident_weights.cuh"

namespace lockstep::fused {

/// The rows of a warpgroup's product.
inline constexpr int kGroupRows = 64;
inline constexpr int kShortRows = kPartialRows / 2;
inline constexpr int kOnesBytes = kTile * kPanelRowBytes;

/// A thread's sums of one product over a panel's width.
using PanelSums = float[kPanelColumns / 2];
using OutputSums = float[kMostOutputs / 2];

template <class Objective>
struct Job {
  GpuView view;
  Wave batch;
  int partials;  ///< The number of partials that a block makes.
  Objective objective;
};

template <class Objective>
class BlockRows {
 protected:
  /// Both halves of a warp look up its rows. `ones_byte` is a place for kOnesBytes.
  LOCKSTEP_DEVICE BlockRows(const Job<Objective>& job, std::byte* shared, int rows, int ones_byte)
      : job_(job), shared_(shared), ones_byte_(ones_byte), warp_(warp_in_block()), rows_(rows) {
    const Wave& batch = job.batch;
    const int own = job.partials > 1 ? row_tile() * kTile / kShortRows : 0;
    const int partial = static_cast<int>(blockIdx.x) * job.partials + own;
    const int first_row =
        partial % partials_per_lane(batch) * kPartialRows + row_tile() * kTile - own * kShortRows;
    real_rows_ = batch.rows - first_row;
    index_ = job.objective.pick(batch.first_lane + partial / partials_per_lane(batch),
                                min(first_row + thread_in_warp() % kTile, batch.rows - 1));
    const Input input = job.objective.input(index_);
    const Fragment extras = narrow(input.extras.data());
    table_row_ = input.row;
    half_extras_ = thread_in_warp() < kTile ? uint2{extras.block[0], extras.block[1]}
                                            : uint2{extras.block[2], extras.block[3]};
    for (unsigned i = threadIdx.x; i < kOnesBytes / sizeof(Word); i += blockDim.x)
      at<Word>(base() + ones_byte)[i] = kTwoOnes;
  }

  template <class T>
  LOCKSTEP_DEVICE T* at(SharedAddress address) const {
    return reinterpret_cast<T*>(shared_ + (address - shared_address(shared_)));
  }
  LOCKSTEP_DEVICE SharedAddress base() const { return unhoisted(shared_address(shared_)); }
  LOCKSTEP_DEVICE int group() const { return static_cast<int>(unhoisted(warp_) / 4); }
  LOCKSTEP_DEVICE int row_tile() const {
    return static_cast<int>(unhoisted(warp_) & (rows_ / kTile - 1));
  }
  /// The part of `all` from this warpgroup's first row on.
  LOCKSTEP_DEVICE wgmma::Panels own_rows(wgmma::Panels all) const {
    return all.from_row(row_tile() / 4 * kGroupRows);
  }
  LOCKSTEP_DEVICE const std::byte* packed_weights(int network) const {
    return job_.view.packed_weights + job_.view.geometry.networks[network].resident_weights;
  }
  LOCKSTEP_DEVICE auto sample() const { return job_.objective.sample(index_); }

  /// Starts to copy one panel of the warp's inputs, eight threads to a row. The extras follow the
  /// features.
  LOCKSTEP_DEVICE void gather(wgmma::Panels inputs, int panel) const {
    const int features = job_.view.geometry.feature_chunks;
    const unsigned thread = unhoisted(threadIdx.x) % kWarp;
    const int chunk = 8 * panel + static_cast<int>(thread % 8);
    const int first_row = static_cast<int>(thread / 8);
    const wgmma::Panels own = inputs.from_panel(panel).from_row(row_tile() * kTile);
    const int offset = chunk < features ? 16 * chunk : 0;
    int rows[kTile / 4];
    LOCKSTEP_UNROLL
    for (int pass = 0; pass < kTile / 4; ++pass)
      rows[pass] = __shfl_sync(kWholeWarp, table_row_, first_row + 4 * pass);
    if (chunk != features) {
      LOCKSTEP_UNROLL
      for (int pass = 0; pass < kTile / 4; ++pass)
        copy_chunk(own.from_row(pass / 2 * 8)
                       .chunk(first_row + pass % 2 * 4, static_cast<int>(thread % 8)),
                   job_.view.table.row(rows[pass]) + offset, chunk > features);
    }
    if (features >> 3 == panel)
      at<uint2>(own.chunk(static_cast<int>(thread % kTile), features & 7))[thread / kTile] =
          half_extras_;
  }

  /// A quad has the outputs of two rows. The deltas of kHalves of them, from `first_half` on, go to
  /// `done(half, chunk of 8 columns, the thread's two)`.
  template <int kHalves, class Sample, class Done>
  LOCKSTEP_DEVICE void differentiate(int network, const Sample& sample, const OutputSums& outputs,
                                     int first_half, Done done) const {
    const auto all_halves = [&](int known_network) {
      LOCKSTEP_UNROLL
      for (int turn = 0; turn < kHalves; ++turn) {
        const int half = first_half + turn;
        QuadRow row(half * 8 + fragment_row() < real_rows_);
        LOCKSTEP_UNROLL
        for (int i = 0; i < QuadRow::kHeld; ++i)
          row.held(i) = half > 0 ? outputs[i / 2 * 4 + i % 2 + 2] : outputs[i / 2 * 4 + i % 2];
        job_.objective.differentiate(known_network, shuffle(sample, half * 8 + fragment_row()),
                                     row);
        LOCKSTEP_UNROLL
        for (int i = 0; i < QuadRow::kHeld / 2; ++i)
          done(half, i, as_word(__floats2bfloat162_rn(row.result(2 * i), row.result(2 * i + 1))));
      }
    };
    // One branch around both rows lets the compiler interleave them.
    network == 0 ? all_halves(0) : all_halves(Objective::kNetworks - 1);
  }

  /// One warpgroup writes a square of a layer's gradient, for the block's partial `own`. `deltas`
  /// begin at panel `out` of the layer's outputs, and `values` at panel `in` of its inputs. Ones
  /// beside the values give the biases' gradient.
  LOCKSTEP_DEVICE void write_square(const GpuLayer& layer, int own, wgmma::Panels deltas, int out,
                                    wgmma::Panels values, int in) const {
    float sums[kPanelColumns / 2 + 4] = {};
    const int end = job_.partials > 1 ? (own + 1) * kShortRows : rows_;
#pragma unroll 1
    for (int row = own * kShortRows; row < end; row += kShortRows) {
      const wgmma::Panels left = deltas.from_row(row);
      const SharedAddress start = values.from_row(row).base;
      const wgmma::Panels right{start, static_cast<int>(base() + ones_byte_ - start)};
      const auto issue = [&] {
        LOCKSTEP_UNROLL
        for (int k = 0; k < kShortRows / kTile; ++k)
          wgmma::add_outer(sums, left.rows(k), right.rows_beside_same(k));
      };
      wgmma::run(issue, sums);
    }
    const int out_tile = 4 * out + static_cast<int>(unhoisted(warp_) % 4);
    if (out_tile >= layer.out_tiles) return;
    __nv_bfloat16* partial =
        job_.view.partials + (blockIdx.x * job_.partials + own) * job_.view.geometry.partial_values;
    Fragment* tiles = weight_partial(partial, layer, out_tile, 4 * in);
    LOCKSTEP_UNROLL
    for (int j = 0; j < 4; ++j) {
      if (4 * in + j < layer.in_tiles) tiles[j * kWarp] = narrow(sums + 8 * j);
    }
    if (in == 0) store_bias_partial(partial, layer, out_tile, sums + kPanelColumns / 2);
  }

  /// The block's warpgroups share out the squares of some panels of deltas and of values.
  template <int kOutPanels, int kInPanels>
  LOCKSTEP_DEVICE void write_gradient(const GpuLayer& layer, wgmma::Panels deltas,
                                      wgmma::Panels values, int first_out = 0,
                                      int first_in = 0) const {
    constexpr unsigned kSquares = kOutPanels * kInPanels;
    const unsigned groups = blockDim.x / kWarpgroup;
#pragma unroll 1
    for (unsigned square = group(); square < job_.partials * kSquares; square += groups) {
      const auto out = static_cast<int>(square % kOutPanels);
      const auto in = static_cast<int>(square / kOutPanels % kInPanels);
      write_square(layer, square / kSquares, deltas.from_panel(out), first_out + out,
                   values.from_panel(in), first_in + in);
    }
  }

  LOCKSTEP_DEVICE const GpuLayer& layer_of(int network, int index) const {
    return job_.view.geometry.networks[network].layers[index];
  }

  /// The deltas of the warp's rows of a hidden layer, given its `values` and the sums that come
  /// back to it.
  template <int kTiles>
  LOCKSTEP_DEVICE void find_deltas(wgmma::Panels values, const float (&sums)[8 * kTiles],
                                   Fragment (&deltas)[kTiles]) const {
    LOCKSTEP_UNROLL
    for (int j = 0; j < kTiles; ++j) deltas[j] = narrow(sums + 8 * j);
    const int tile = row_tile();
    LOCKSTEP_UNROLL
    for (int j = 0; j < kTiles; ++j)
      deltas[j] = differentiate_leaky_relu(deltas[j], values.load(tile, j));
  }

  /// Stores the tiles of the warp's rows in shared memory.
  template <int kTiles>
  LOCKSTEP_DEVICE void store(wgmma::Panels to, const Fragment (&tiles)[kTiles]) const {
    const int tile = row_tile();
    LOCKSTEP_UNROLL
    for (int j = 0; j < kTiles; ++j) to.store(tile, j, tiles[j]);
  }

  const Job<Objective>& job_;

 private:
  std::byte* shared_;
  int ones_byte_;
  unsigned warp_;
  int rows_;       ///< The block's rows: kPartialRows or kShortRows.
  int real_rows_;  ///< The batch's rows, from this warp's first on.
  int index_;
  int table_row_;
  uint2 half_extras_;
};

}  // namespace lockstep::fused
