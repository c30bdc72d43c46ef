#pragma once

#include "nn/async_copy.cuh"
#include "nn/gpu_state.hpp"
#include "nn/wgmma.cuh"

namespace lockstep {

inline constexpr int kWarpgroup = 4 * kWarp;

/// A barrier after which products see all but the latest groups of the block's copies.
template <int kStillRunning>
LOCKSTEP_DEVICE void publish_copies() {
  await_copy_groups<kStillRunning>();
  wgmma::publish();
}

/// One network in a block's shared memory, at these Widths.
template <int kInputs, int kHidden>
class ResidentWeights {
 public:
  static constexpr int kBytes = Widths{kInputs, kHidden}.bytes();

  /// `shared` is a multiple of 1 KiB.
  LOCKSTEP_DEVICE explicit ResidentWeights(const std::byte* shared) : shared_(shared) {}

  /// The whole block starts to copy it.
  LOCKSTEP_DEVICE void fetch(const std::byte* source) const {
    for (int at = 16 * static_cast<int>(threadIdx.x); at < kBytes;
         at += 16 * static_cast<int>(blockDim.x)) {
      copy_chunk(shared_address(shared_) + at, source + at);
    }
  }

  /// The warp's rows times a layer's weights, or backwards their transpose. Each tile goes to
  /// `done(row tile, column tile, sums)`.
  template <int kLayer, bool kBackward, int kRowTiles, int kInner, class Done>
  LOCKSTEP_DEVICE void multiply(const Fragment (&rows)[kRowTiles][kInner], Done done) const {
    constexpr Widths kWidths{kInputs, kHidden};
    constexpr int kWidth = kBackward ? kHidden : kWidths.outputs_of(kLayer);
    constexpr int kAtOnce = std::min(kWidth, 128);
    constexpr int kParts = kWidth / kAtOnce;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kRowTiles * kParts; ++i) {
      const int first = i % kParts * kAtOnce;
      const wgmma::Panels matrix{
          shared_address(shared_) +
              kWidths.weight_byte(kLayer, kBackward ? 0 : first, kBackward ? first : 0),
          kWidths.outputs_of(kLayer) * kPanelRowBytes};
      const auto* biases =
          reinterpret_cast<const float*>(shared_ + kWidths.bias_byte(kLayer, first));
      float sums[kAtOnce / 2] = {};
      LOCKSTEP_UNROLL
      for (int j = 0; j < kAtOnce / kTile && !kBackward; ++j)
        start_at_biases(sums + 8 * j, biases + kTile * j);
      const auto issue = [&] {
        LOCKSTEP_UNROLL
        for (int k = 0; k < kInner; ++k) {
          wgmma::add_product<kBackward>(sums, rows[i / kParts][k],
                                        kBackward ? matrix.rows(k) : matrix.columns(k));
        }
      };
      wgmma::run(issue, sums);
      LOCKSTEP_UNROLL
      for (int j = 0; j < kAtOnce / kTile; ++j) done(i / kParts, first / kTile + j, sums + 8 * j);
    }
  }

 private:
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
