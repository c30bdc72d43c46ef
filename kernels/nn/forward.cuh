// The forward passes. Each takes kRowsPerQuad rows for each four threads through a network:
//   void set_input(const Input&)           the first kRowsPerQuad of the four each give a row's
//   void run(int set, QuadRow (&)[])       the outputs of those rows, by one set of weights
#pragma once

#include "nn/resident_rows.cuh"
#include "nn/slab.cuh"

namespace lockstep {

/// For any shape.
class SlabForward {
 public:
  static constexpr int kRowsPerQuad = 1;
  static constexpr int kMostThreads = kSlabThreads;
  static constexpr int kLeastBlocks = 4;
  static constexpr bool kCanRun = true;

  template <int kSets>
  LOCKSTEP_DEVICE SlabForward(const GpuView& view, const GpuNetwork& network,
                              const std::byte* const (&sets)[kSets], std::byte* shared)
      : slab_(view, shared), network_(network), sets_{sets[0], sets[kSets - 1]} {}

  LOCKSTEP_DEVICE void set_input(const Input& input) { input_ = shuffle(input, 0, 4); }

  LOCKSTEP_DEVICE void run(int index, QuadRow (&outputs)[kRowsPerQuad]) {
    slab_.use_weights(sets_[index]);
    slab_.set_input(input_, network_);
    slab_.forward(network_, [](int, int, int, const Fragment&) {});
    outputs[0] = slab_.outputs(network_, true);
  }

  static Grid grid(const GpuState& state, int items, int /*sets*/) {
    return slab_grid(state, dim3(divide_up(items, kSlabRows)));
  }

 private:
  Slab slab_;
  const GpuNetwork& network_;
  const std::byte* sets_[2];
  Input input_;
};

template <int kInputs, int kHidden>
class ResidentForward {
  using Weights = ResidentWeights<kInputs, kHidden>;

 public:
  static constexpr int kRowsPerQuad = 2;
  static constexpr int kMostThreads = 2 * kWarpgroup;
  static constexpr int kLeastBlocks = 1;
  static constexpr bool kCanRun = kHasWgmma;
  static constexpr int kSetStride = round_up(Weights::kBytes, 1024);
  /// In a multiprocessor.
  static constexpr int kSetsThatFit = (227 << 10) / kSetStride;

  template <int kSets>
  LOCKSTEP_DEVICE ResidentForward(const GpuView& view, const GpuNetwork& network,
                                  const std::byte* const (&sets)[kSets], std::byte* shared)
      : view_(view), shared_(shared) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kSets; ++i) weights(i).fetch(sets[i] + network.resident_weights);
    end_copy_group();
    publish_copies<0>();
  }

  LOCKSTEP_DEVICE void set_input(const Input& input) { rows_.set_input(view_, input); }

  LOCKSTEP_DEVICE void run(int index, QuadRow (&outputs)[kRowsPerQuad]) {
    rows_.forward(weights(index), outputs, [](int, int, const Fragment&) {});
  }

  /// One warpgroup to a multiprocessor, while there are enough of those. Blocks stay for all their
  /// rows, since each has to fetch the packed weights.
  static Grid grid(const GpuState& state, int items, int sets) {
    const int units = cuda(state.device).units();
    const int threads = items <= units * kWarpgroup / 2 ? kWarpgroup : kMostThreads;
    const int side_by_side = std::min(kSetsThatFit / sets, 2);
    return {dim3(std::min(divide_up(items, threads / 2), side_by_side * units)), threads,
            sets * kSetStride};
  }

 private:
  LOCKSTEP_DEVICE Weights weights(int index) const { return Weights(shared_ + index * kSetStride); }

  const GpuView& view_;
  std::byte* shared_;
  ResidentRows<kInputs, kHidden> rows_;
};

}  // namespace lockstep
