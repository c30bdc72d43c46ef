// A walk's forward passes. Each takes kRowsPerQuad rows for each four threads through a network:
//   void set_input(const Input&)           the first kRowsPerQuad of the four each give a row's
//   void run(int image, QuadRow (&)[])     the outputs of those rows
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

  template <int kImages>
  LOCKSTEP_DEVICE SlabForward(const GpuView& view, const GpuNetwork& network,
                              const std::byte* const (&images)[kImages], std::byte* shared)
      : slab_(view, shared), network_(network), images_{images[0], images[kImages - 1]} {}

  LOCKSTEP_DEVICE void set_input(const Input& input) { input_ = shuffle(input, 0, 4); }

  LOCKSTEP_DEVICE void run(int index, QuadRow (&outputs)[kRowsPerQuad]) {
    slab_.use_image(images_[index]);
    slab_.set_input(input_, network_);
    slab_.forward(network_, [](int, int, int, const Fragment&) {});
    outputs[0] = slab_.outputs(network_, true);
  }

  static Grid grid(const GpuState& state, int items, int /*images*/) {
    return slab_grid(state, dim3(divide_up(items, kSlabRows)));
  }

 private:
  Slab slab_;
  const GpuNetwork& network_;
  const std::byte* images_[2];
  Input input_;
};

template <int kInputs, int kHidden>
class ResidentForward {
  using Image = ResidentImage<kInputs, kHidden>;

 public:
  static constexpr int kRowsPerQuad = 2;
  static constexpr int kMostThreads = 2 * kWarpgroup;
  static constexpr int kLeastBlocks = 1;
  static constexpr bool kCanRun = kHasWgmma;
  static constexpr int kImageStride = round_up(Image::kBytes, 1024);
  /// In a multiprocessor.
  static constexpr int kImagesThatFit = (227 << 10) / kImageStride;

  template <int kImages>
  LOCKSTEP_DEVICE ResidentForward(const GpuView& view, const GpuNetwork& network,
                                  const std::byte* const (&images)[kImages], std::byte* shared)
      : view_(view), shared_(shared) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kImages; ++i) image(i).fetch(images[i] + network.resident_image);
    end_copy_group();
    publish_copies<0>();
  }

  LOCKSTEP_DEVICE void set_input(const Input& input) { rows_.set_input(view_, input); }

  LOCKSTEP_DEVICE void run(int index, QuadRow (&outputs)[kRowsPerQuad]) {
    rows_.forward(image(index), outputs, [](int, int, const Fragment&) {});
  }

  /// One warpgroup to a multiprocessor, while there are enough of those. Blocks stay for all their
  /// rows, since each has to fetch the images.
  static Grid grid(const GpuState& state, int items, int images) {
    const int units = cuda(state.device).properties().multiProcessorCount;
    const int threads = items <= units * kWarpgroup / 2 ? kWarpgroup : kMostThreads;
    const int side_by_side = std::min(kImagesThatFit / images, 2);
    return {dim3(std::min(divide_up(items, threads / 2), side_by_side * units)), threads,
            images * kImageStride};
  }

 private:
  LOCKSTEP_DEVICE Image image(int index) const { return Image(shared_ + index * kImageStride); }

  const GpuView& view_;
  std::byte* shared_;
  ResidentRows<kInputs, kHidden> rows_;
};

}  // namespace lockstep
