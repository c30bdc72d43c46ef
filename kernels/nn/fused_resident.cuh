// The fused gradient of a network that fits in shared memory beside its activations. Warpgroups
// wait for each other as little as they can, so that one's products hide the others' remaining
// work.
#pragma once

#include "nn/fused_rows.cuh"

namespace lockstep::fused {

/// Shared memory holds panels of kRows rows, then the packed weights, and then ones:
///   inputs    the features and extras
///   outputs   one panel, for the deltas of the outputs
///   second    the second hidden layer, and later its deltas
///   first     the first hidden layer, and later its deltas
/// Where that is too much, the inputs share their place with the outputs and the second layer, and
/// are fetched again for the backward pass. Where it still is, the first layer's weights lie in the
/// place of that layer's result.
template <int kInputs, int kHidden, int kRowCount>
struct ResidentPlan {
  static constexpr Widths kWidths{kInputs, kHidden};
  using Weights = ResidentWeights<kInputs, kHidden>;
  static constexpr int kRows = kRowCount;
  static constexpr int kInputPanels = kInputs / kPanelColumns;
  static constexpr int kHiddenPanels = kHidden / kPanelColumns;

  /// A warpgroup takes 64 rows. With few rows, two take half of the hidden units each.
  static constexpr int kRowGroups = kRows / kGroupRows;
  static constexpr int kParts = std::min(kPartialRows / kRows, kHiddenPanels);
  static constexpr int kGroups = kRowGroups * kParts;

  static constexpr int kPanelBytes = kRows * kPanelRowBytes;
  static constexpr int kFirstWeightBytes = kWidths.weight_byte(1, 0, 0);
  static constexpr int kRoom = kMostBytes - kOnesBytes - Weights::kBytes;

  static constexpr bool kKeepsInputs =
      (kInputPanels + 1 + 2 * kHiddenPanels) * kPanelBytes <= kRoom;
  static constexpr int kOutputsPanel = kKeepsInputs ? kInputPanels : 0;
  static constexpr int kFirstPanel = std::max(kOutputsPanel + 1 + kHiddenPanels, kInputPanels);
  static constexpr int kPanelsEnd = (kFirstPanel + kHiddenPanels) * kPanelBytes;
  static constexpr bool kKeepsFirstWeights = kPanelsEnd <= kRoom;

  static constexpr int kWeightsByte = kPanelsEnd - (kKeepsFirstWeights ? 0 : kFirstWeightBytes);
  static constexpr int kOnesByte = kWeightsByte + Weights::kBytes;
  static_assert(kWeightsByte >= kFirstPanel * kPanelBytes);
  static_assert(kKeepsInputs || kParts == 1, "a warpgroup fetches its rows again alone");
};

template <class Plan, class Objective>
class ResidentBlock : BlockRows<Objective> {
  static constexpr Widths kWidths = Plan::kWidths;
  /// Hidden units of a warpgroup.
  static constexpr int kOwnUnits = kWidths.hidden / Plan::kParts;
  /// Barrier 0 is the whole block's.
  static constexpr int kFirstRowBarrier = 1;
  using HiddenSums = float[kOwnUnits / 2];

 public:
  static constexpr int kThreads = Plan::kGroups * kWarpgroup;
  /// The launch bound: more threads than the block has, so that its registers leave room for the
  /// optimiser, beside which it starts.
  static constexpr int kThreadBound = 640;
  static constexpr int kBytes = Plan::kOnesByte + kOnesBytes;

  LOCKSTEP_DEVICE ResidentBlock(const Job<Objective>& job, std::byte* shared)
      : BlockRows<Objective>(job, shared, Plan::kRows, Plan::kOnesByte) {}

  LOCKSTEP_DEVICE void run(int first_network, int last_network) const {
    LOCKSTEP_UNROLL
    for (int panel = 0; panel < Plan::kInputPanels; ++panel) {
      if (panel % Plan::kParts == part()) this->gather(inputs(), panel);
    }
    copies().prepare();
    wgmma::publish();
    await_previous_kernel();
    copies().fetch(this->packed_weights(first_network));
    const auto sample = this->sample();
    publish_copies();
#pragma unroll 1
    for (int network = first_network; network <= last_network; ++network) {
      forward_hidden<0>(network - first_network, inputs(), first());
      forward_hidden<1>(network - first_network, first(), second());
      differentiate_loss(network, sample);
      wgmma::publish();
      backward<2>(network, outputs(), second());
      wgmma::publish();
      backward<1>(network, second(), first());
      publish_copies();
      const bool is_last = network == last_network;
      if (!is_last && Plan::kKeepsFirstWeights)
        copies().fetch_first(this->packed_weights(network + 1));
      if (!is_last) copies().fetch_later(this->packed_weights(network + 1));
      this->template write_gradient<Plan::kHiddenPanels, Plan::kInputPanels>(
          this->layer_of(network, 0), first(), inputs());
      if (is_last) return;
      __syncthreads();
      if (!Plan::kKeepsFirstWeights) copies().fetch_first(this->packed_weights(network + 1));
    }
  }

 private:
  LOCKSTEP_DEVICE wgmma::Panels inputs() const { return {this->base(), Plan::kPanelBytes}; }
  LOCKSTEP_DEVICE wgmma::Panels outputs() const { return inputs().from_panel(Plan::kOutputsPanel); }
  LOCKSTEP_DEVICE wgmma::Panels second() const { return outputs().from_panel(1); }
  LOCKSTEP_DEVICE wgmma::Panels first() const { return inputs().from_panel(Plan::kFirstPanel); }
  LOCKSTEP_DEVICE SharedAddress weights() const { return this->base() + Plan::kWeightsByte; }
  LOCKSTEP_DEVICE int part() const {
    return Plan::kParts == 1 ? 0 : this->group() / Plan::kRowGroups;
  }

  LOCKSTEP_DEVICE auto copies() const {
    return typename Plan::Weights(this->template at<std::byte>(weights()));
  }

  /// The warpgroup's rows times a layer's weights from the unit `first_unit` on, or backwards times
  /// their transpose. Forwards, the sums start at the biases.
  template <int kLayer, bool kBackward, int kCount>
  LOCKSTEP_DEVICE void multiply(wgmma::Panels from, int first_unit, float (&sums)[kCount]) const {
    constexpr int kInner = kBackward ? kWidths.outputs_of(kLayer) : kWidths.inputs_of(kLayer);
    const wgmma::Panels all{weights() + kWidths.weight_byte(kLayer, 0, 0),
                            kWidths.outputs_of(kLayer) * kPanelRowBytes};
    if constexpr (!kBackward)
      start_all_at_biases(
          sums, this->template at<float>(weights() + kWidths.bias_byte(kLayer, 0)) + first_unit);
    wgmma::multiply<kInner / kTile, kBackward>(
        sums, this->own_rows(from),
        kBackward ? all.from_panel(first_unit / kPanelColumns) : all.from_row(first_unit));
  }

  template <int kLayer>
  LOCKSTEP_DEVICE void forward_hidden(int turn, wgmma::Panels from, wgmma::Panels to) const {
    copies().await_layer(kLayer, turn);
    HiddenSums sums;
    multiply<kLayer, false>(from, part() * kOwnUnits, sums);
    if constexpr (kLayer == 0 && !Plan::kKeepsFirstWeights) __syncthreads();
    LOCKSTEP_UNROLL
    for (int j = 0; j < kOwnUnits / kTile; ++j)
      to.from_panel(part()).store(this->row_tile(), j, leaky_relu(narrow(sums + 8 * j)));
    wgmma::publish(kFirstRowBarrier + this->row_tile() / 4, Plan::kParts * kWarpgroup);
  }

  /// Works out the outputs' deltas. Warpgroups that share their rows each take half of them.
  template <class Sample>
  LOCKSTEP_DEVICE void differentiate_loss(int network, const Sample& sample) const {
    OutputSums sums;
    multiply<2, false>(second(), 0, sums);
    this->template differentiate<2 / Plan::kParts>(
        network, sample, sums, part(), [&](int half, int chunk, Word deltas) {
          const int row = this->row_tile() * kTile + half * 8 + fragment_row();
          this->template at<Word>(outputs().chunk(row, chunk))[thread_in_quad()] = deltas;
        });
  }

  /// Writes a layer's gradient, and puts the deltas of its inputs in place of their `values`.
  template <int kLayer>
  LOCKSTEP_DEVICE void backward(int network, wgmma::Panels deltas, wgmma::Panels values) const {
    constexpr int kOutPanels = kLayer == 2 ? 1 : Plan::kHiddenPanels;
    HiddenSums sums = {};
    multiply<kLayer, true>(deltas, part() * kOwnUnits, sums);
    Fragment below[kOwnUnits / kTile];
    this->find_deltas(values.from_panel(part()), sums, below);
    this->template write_gradient<kOutPanels, Plan::kHiddenPanels>(this->layer_of(network, kLayer),
                                                                   deltas, values);
    __syncthreads();
    this->store(values.from_panel(part()), below);
    // Each panel of the inputs comes back as soon as its place is free.
    LOCKSTEP_UNROLL
    for (int panel = 0; panel < Plan::kInputPanels && !Plan::kKeepsInputs; ++panel) {
      if ((panel == 0) == (kLayer == 2)) this->gather(inputs(), panel);
    }
  }
};

}  // namespace lockstep::fused
