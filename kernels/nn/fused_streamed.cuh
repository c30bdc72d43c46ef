// The fused gradient of a network whose middle weights are too large for shared memory. They pass
// through it in slices of 64 units, and the second hidden layer stays in registers.
#pragma once

#include "nn/fused_rows.cuh"

namespace lockstep::fused {

/// Shared memory holds:
///   first    the first layer's weights, then its result, and then that one's deltas
///   spare    two panels, which take turns: one is filled while the other is read
/// and after them the last layer's weights, all biases, and ones. A warpgroup takes 64 rows, and a
/// block has two or four.
template <int kInputs, int kHidden, class Objective>
class StreamedBlock : BlockRows<Objective> {
  static constexpr Widths kWidths{kInputs, kHidden};
  static constexpr int kSlices = kHidden / kPanelColumns;
  static constexpr int kSliceTiles = kPanelColumns / kTile;
  static constexpr int kPanelBytes = kPartialRows * kPanelRowBytes;
  static constexpr int kLastWeightsByte = (kSlices + 2) * kPanelBytes;
  static constexpr int kLastBytes = kWidths.bytes() - kWidths.weight_byte(2, 0, 0);
  static constexpr int kOnesByte = kLastWeightsByte + round_up(kLastBytes, 1024);
  static_assert(kHidden == kPartialRows && kInputs == 2 * kPanelColumns,
                "a slice of weights fills a spare panel, and the inputs at most two");
  /// The warp's rows of a hidden layer.
  using Held = Fragment[kHidden / kTile];

 public:
  static constexpr int kThreadBound = kPartialRows / kGroupRows * kWarpgroup;
  static constexpr int kBytes = kOnesByte + kOnesBytes;

  LOCKSTEP_DEVICE StreamedBlock(const Job<Objective>& job, std::byte* shared)
      : BlockRows<Objective>(job, shared, static_cast<int>(blockDim.x) / kWarpgroup * kGroupRows,
                             kOnesByte) {}

  LOCKSTEP_DEVICE void run(int first_network, int last_network) const {
    for (int panel = 0; panel < input_panels(); ++panel) this->gather(spare(0), panel);
    await_previous_kernel();
#pragma unroll 1
    for (int network = first_network; network <= last_network; ++network) {
      forward_first(network);
      Held second = {};
      forward_second(network, second);
      differentiate_loss(network, second);
      backward_last(network, second);
      write_middle_gradient(network, second);
      backward_middle(network, second);
      publish_copies();
#pragma unroll 1
      for (int panel = 0; panel < input_panels(); ++panel)
        this->template write_gradient<kSlices, 1>(this->layer_of(network, 0), first(), spare(panel),
                                                  0, panel);
      __syncthreads();
    }
  }

 private:
  LOCKSTEP_DEVICE wgmma::Panels first() const { return {this->base(), kPanelBytes}; }
  LOCKSTEP_DEVICE wgmma::Panels spare(int turn) const {
    return first().from_panel(kSlices + turn % 2);
  }
  LOCKSTEP_DEVICE wgmma::Panels last_weights() const {
    return {this->base() + kLastWeightsByte, kMostOutputs * kPanelRowBytes};
  }
  LOCKSTEP_DEVICE int input_panels() const {
    return this->job_.view.geometry.feature_chunks / 8 + 1;
  }

  LOCKSTEP_DEVICE const float* biases(int layer, int slice) const {
    return this->template at<float>(last_weights().base +
                                    Widths(kWidths).bias_byte(layer, slice * kPanelColumns) -
                                    kWidths.weight_byte(2, 0, 0));
  }

  LOCKSTEP_DEVICE void store_slice(wgmma::Panels to, const Held& held, int slice) const {
    LOCKSTEP_UNROLL
    for (int j = 0; j < kSliceTiles; ++j)
      to.store(this->row_tile(), j, held[slice * kSliceTiles + j]);
  }
  LOCKSTEP_DEVICE void load_slice(wgmma::Panels from, Held& held, int slice) const {
    LOCKSTEP_UNROLL
    for (int j = 0; j < kSliceTiles; ++j)
      held[slice * kSliceTiles + j] = from.load(this->row_tile(), j);
  }
  /// Drops the first slice, and appends `make(tile)`. So a loop over the slices need not be
  /// unrolled, which would tempt the compiler to keep their float sums in local memory.
  template <class Make>
  LOCKSTEP_DEVICE static void rotate(Held& held, Make make) {
    Fragment last[kSliceTiles];
    LOCKSTEP_UNROLL
    for (int j = 0; j < kSliceTiles; ++j) last[j] = make(j);
    constexpr int kKept = kHidden / kTile - kSliceTiles;
    LOCKSTEP_UNROLL
    for (int j = 0; j < kKept + kSliceTiles; ++j)
      held[j] = j < kKept ? held[j + kSliceTiles] : last[j - kKept];
  }
  LOCKSTEP_DEVICE static void append_activated(Held& held, const PanelSums& sums) {
    rotate(held, [&](int j) { return leaky_relu(narrow(sums + 8 * j)); });
  }

  /// The middle weights of 64 outputs, as a matrix of short panels.
  LOCKSTEP_DEVICE wgmma::Panels by_outputs(int slice) const {
    return {spare(slice).base, kPanelColumns * kPanelRowBytes};
  }
  LOCKSTEP_DEVICE void fetch_by_outputs(int network, int slice) const {
    LOCKSTEP_UNROLL
    for (int panel = 0; panel < kSlices; ++panel) {
      copy_by_block(
          by_outputs(slice).from_panel(panel).base,
          this->packed_weights(network) +
              Widths(kWidths).weight_byte(1, slice * kPanelColumns, panel * kPanelColumns),
          kPanelColumns * kPanelRowBytes);
    }
  }
  /// Fetches the middle weights of 64 inputs, which are one panel.
  LOCKSTEP_DEVICE void fetch_by_inputs(int network, int slice) const {
    copy_by_block(
        spare(slice).base,
        this->packed_weights(network) + Widths(kWidths).weight_byte(1, 0, slice * kPanelColumns),
        kPanelBytes);
  }

  /// The first layer's forward pass, whose inputs are in the spare panels.
  LOCKSTEP_DEVICE void forward_first(int network) const {
    copy_by_block(first().base, this->packed_weights(network), input_panels() * kPanelBytes);
    copy_by_block(last_weights().base, this->packed_weights(network) + kWidths.weight_byte(2, 0, 0),
                  kLastBytes);
    publish_copies();
    Held held = {};
#pragma unroll 1
    for (int slice = 0; slice < kSlices; ++slice) {
      PanelSums sums;
      start_all_at_biases(sums, biases(0, slice));
#pragma unroll 1
      for (int panel = 0; panel < input_panels(); ++panel)
        wgmma::multiply<kSliceTiles, false>(
            sums, this->own_rows(spare(panel)),
            first().from_panel(panel).from_row(slice * kPanelColumns));
      append_activated(held, sums);
    }
    __syncthreads();
    fetch_by_outputs(network, 0);
    LOCKSTEP_UNROLL
    for (int slice = 0; slice < kSlices; ++slice)
      store_slice(first().from_panel(slice), held, slice);
  }

  LOCKSTEP_DEVICE void forward_second(int network, Held& second) const {
#pragma unroll 1
    for (int slice = 0; slice < kSlices; ++slice) {
      publish_copies();
      if (slice + 1 < kSlices) fetch_by_outputs(network, slice + 1);
      PanelSums sums;
      start_all_at_biases(sums, biases(1, slice));
      wgmma::multiply<kHidden / kTile, false>(sums, this->own_rows(first()), by_outputs(slice));
      append_activated(second, sums);
    }
  }

  /// Leaves the outputs' deltas in spare panel 1, and the second layer's first slice in panel 0.
  LOCKSTEP_DEVICE void differentiate_loss(int network, Held& second) const {
    OutputSums sums;
    start_all_at_biases(sums, biases(2, 0));
    wgmma::multiply<false>(sums, second, last_weights());
    // The loss needs the registers of two slices.
    store_slice(spare(0), second, 0);
    __syncthreads();
    store_slice(spare(1), second, 1);
    Fragment deltas[kMostOutputs / kTile];
    this->template differentiate<2>(network, this->sample(), sums, 0,
                                    [&](int half, int chunk, Word two) {
                                      deltas[chunk / 2].block[chunk % 2 * 2 + half] = two;
                                    });
    load_slice(spare(0), second, 0);
    load_slice(spare(1), second, 1);
    this->store(spare(1), deltas);
  }

  /// Writes the last layer's gradient, and turns `second` into its deltas.
  LOCKSTEP_DEVICE void backward_last(int network, Held& second) const {
#pragma unroll 1
    for (int slice = 0; slice < kSlices; ++slice) {
      if (slice > 0) store_slice(spare(0), second, 0);
      wgmma::publish();
      this->template write_gradient<1, 1>(this->layer_of(network, 2), spare(1), spare(0), 0, slice);
      PanelSums sums = {};
      wgmma::multiply<kMostOutputs / kTile, true>(sums, this->own_rows(spare(1)),
                                                  last_weights().from_panel(slice));
      rotate(second,
             [&](int j) { return differentiate_leaky_relu(narrow(sums + 8 * j), second[j]); });
      __syncthreads();
    }
  }

  LOCKSTEP_DEVICE void write_middle_gradient(int network, const Held& deltas) const {
    store_slice(spare(0), deltas, 0);
    LOCKSTEP_UNROLL
    for (int slice = 0; slice < kSlices; ++slice) {
      wgmma::publish();
      slice + 1 < kSlices ? store_slice(spare(slice + 1), deltas, slice + 1)
                          : fetch_by_inputs(network, 0);
      this->template write_gradient<1, kSlices>(this->layer_of(network, 1), spare(slice), first(),
                                                slice, 0);
    }
  }

  /// Puts the first layer's deltas in its place, and brings the inputs back.
  LOCKSTEP_DEVICE void backward_middle(int network, const Held& deltas) const {
#pragma unroll 1
    for (int slice = 0; slice < kSlices; ++slice) {
      publish_copies();
      slice + 1 < kSlices ? fetch_by_inputs(network, slice + 1) : this->gather(spare(0), 0);
      PanelSums sums = {};
      wgmma::multiply<true>(sums, deltas, spare(slice));
      Fragment below[kSliceTiles];
      this->find_deltas(first().from_panel(slice), sums, below);
      this->store(first().from_panel(slice), below);
    }
    if (input_panels() == 1) return;
    __syncthreads();
    this->gather(spare(0), 1);
  }
};

}  // namespace lockstep::fused
