#pragma once

#include "nn/async_copy.cuh"
#include "nn/gpu_state.hpp"
#include "nn/wgmma.cuh"

namespace lockstep {

inline constexpr int kWarpgroup = 4 * kWarp;

/// A barrier after which products see all that the block has copied or stored.
LOCKSTEP_DEVICE void publish_copies() {
  end_copy_group();
  await_copy_groups<0>();
  wgmma::publish();
}

/// One network in a block's shared memory, at these Widths.
template <int kInputs, int kHidden>
class ResidentWeights {
 public:
  /// Bytes of shared memory for the weights, and the counters of their two copies.
  static constexpr int kBytes = round_up(Widths{kInputs, kHidden}.bytes() + 16, 1024);

  /// `shared` must be aligned to 1 KiB.
  LOCKSTEP_DEVICE explicit ResidentWeights(const std::byte* shared) : shared_(shared) {}

  /// Initialises the copies' counters. Call it once, and before a barrier of the block.
  LOCKSTEP_DEVICE void prepare() const {
    copy_of(0).prepare();
    copy_of(1).prepare();
  }

  /// The first layer comes apart from the others, with all the biases, so that work can begin
  /// sooner.
  LOCKSTEP_DEVICE void fetch_first(const std::byte* source) const {
    if (threadIdx.x != 0) return;
    copy_of(0).expect(kLaterByte + kEndByte - kBiasesByte);
    copy_of(0).start(shared_address(shared_) + kBiasesByte, source + kBiasesByte,
                     kEndByte - kBiasesByte);
    copy_of(0).start(shared_address(shared_), source, kLaterByte);
  }
  LOCKSTEP_DEVICE void fetch_later(const std::byte* source) const {
    if (threadIdx.x != 0) return;
    copy_of(1).expect(kBiasesByte - kLaterByte);
    copy_of(1).start(shared_address(shared_) + kLaterByte, source + kLaterByte,
                     kBiasesByte - kLaterByte);
  }
  LOCKSTEP_DEVICE void fetch(const std::byte* source) const {
    fetch_first(source);
    fetch_later(source);
  }
  /// Waits for a layer's weights. `turn` counts the networks that have come to this place before.
  LOCKSTEP_DEVICE void await_layer(int layer, int turn = 0) const { copy_of(layer).await(turn); }

  /// The warp's rows times a layer's weights. Each tile goes to `done(column tile, sums)`.
  template <int kLayer, int kInner, class Done>
  LOCKSTEP_DEVICE void multiply(const Fragment (&rows)[kInner], Done done) const {
    constexpr Widths kWidths{kInputs, kHidden};
    constexpr int kWidth = kWidths.outputs_of(kLayer);
    constexpr int kAtOnce = std::min(kWidth, 128);
    LOCKSTEP_UNROLL
    for (int first = 0; first < kWidth; first += kAtOnce) {
      float sums[kAtOnce / 2];
      start_all_at_biases(
          sums, reinterpret_cast<const float*>(shared_ + kWidths.bias_byte(kLayer, first)));
      wgmma::multiply<false>(sums, rows,
                             {shared_address(shared_) + kWidths.weight_byte(kLayer, first, 0),
                              kWidth * kPanelRowBytes});
      LOCKSTEP_UNROLL
      for (int j = 0; j < kAtOnce / kTile; ++j) done(first / kTile + j, sums + 8 * j);
    }
  }

 private:
  static constexpr int kLaterByte = Widths{kInputs, kHidden}.weight_byte(1, 0, 0);
  static constexpr int kBiasesByte = Widths{kInputs, kHidden}.bias_byte(0, 0);
  static constexpr int kEndByte = Widths{kInputs, kHidden}.bytes();

  LOCKSTEP_DEVICE BulkCopy copy_of(int layer) const {
    return BulkCopy(shared_address(shared_) + kEndByte + 8 * layer);
  }

  const std::byte* shared_;
};

/// Calls `use<inputs, hidden>()`.
template <class Use>
void with_widths(const Widths& widths, Use use) {
  const auto use_if_equal = [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    ((widths == kResidentWidths[kIndex] ? use.template operator()<kResidentWidths[kIndex].inputs,
                                                                  kResidentWidths[kIndex].hidden>()
                                        : void()),
     ...);
  };
  use_if_equal(std::make_index_sequence<kResidentWidths.size()>());
}

}  // namespace lockstep
