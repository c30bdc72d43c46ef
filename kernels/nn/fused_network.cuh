// What the fused kernels share: one network's image in shared memory, and a warpgroup's rows on
// their way through its layers, in registers.
#pragma once

#include "nn/gpu_state.hpp"
#include "nn/wgmma.cuh"

namespace lockstep::fused {

constexpr int kThreads = 256;

/// Copies 16 bytes, or writes zeros, in the background.
LOCKSTEP_DEVICE void copy_chunk(SharedAddress to, const std::byte* from, bool zeros = false) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(zeros ? 0 : 16)
               : "memory");
}
LOCKSTEP_DEVICE void end_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kStillRunning>
LOCKSTEP_DEVICE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kStillRunning) : "memory");
  wgmma::publish();
}

class Image {
 public:
  /// `shared` is a multiple of 1 KiB.
  LOCKSTEP_DEVICE explicit Image(const std::byte* shared)
      : shared_(shared), address_(static_cast<SharedAddress>(__cvta_generic_to_shared(shared))) {}

  /// The whole block starts to copy these bytes of it.
  LOCKSTEP_DEVICE void fetch(const std::byte* source, int begin = 0, int end = kImageBytes) const {
    for (int at = begin + 16 * static_cast<int>(threadIdx.x); at < end;
         at += 16 * static_cast<int>(blockDim.x)) {
      copy_chunk(address_ + at, source + at);
    }
  }

  /// The warp's rows times a layer's weights, or backwards their transpose. Each tile goes to
  /// `done(row tile, column tile, sums)`.
  template <int kLayer, bool kBackward, int kRowTiles, int kInner, class Done>
  LOCKSTEP_DEVICE void multiply(const Fragment (&rows)[kRowTiles][kInner], Done done) const {
    constexpr int kLayerOutputs = kLayer == 2 ? kOutputs : kHidden;
    constexpr int kWidth = kBackward ? kHidden : kLayerOutputs;
    const wgmma::Panels matrix{address_ + weights_of(kLayer), kLayerOutputs * kPanelRowBytes};
    const float* biases = reinterpret_cast<const float*>(shared_ + kBiases) + kLayer * kHidden;
    LOCKSTEP_UNROLL
    for (int m = 0; m < kRowTiles; ++m) {
      float sums[kWidth / 2] = {};
      if constexpr (!kBackward) {
        LOCKSTEP_UNROLL
        for (int j = 0; j < kWidth / kTile; ++j) start_at_biases(sums + 8 * j, biases + kTile * j);
      }
      const auto issue = [&] {
        LOCKSTEP_UNROLL
        for (int k = 0; k < kInner; ++k) {
          wgmma::add_product<kBackward>(sums, rows[m][k],
                                        kBackward ? matrix.rows(k) : matrix.columns(k));
        }
      };
      wgmma::run(issue, sums);
      LOCKSTEP_UNROLL
      for (int j = 0; j < kWidth / kTile; ++j) done(m, j, sums + 8 * j);
    }
  }

 private:
  const std::byte* shared_;
  SharedAddress address_;
};

}  // namespace lockstep::fused
