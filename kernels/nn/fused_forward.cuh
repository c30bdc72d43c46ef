#pragma once

#include "nn/fused_network.cuh"
#include "nn/quad_row.cuh"

namespace lockstep::fused {

/// A walk's forward pass on Hopper. Each warp keeps 16 rows in registers from input to output, so
/// warpgroups never wait for each other. walk.cuh documents the methods.
class Forward {
 public:
  static constexpr int kRowsPerQuad = 2;
  static constexpr int kMostThreads = kThreads;
  static constexpr int kLeastBlocks = 1;
  static constexpr int kImageStride = round_up(kImageBytes, 1024);

  template <int kImages>
  LOCKSTEP_DEVICE Forward(const GpuView& view, const GpuNetwork& network,
                          const std::byte* const (&images)[kImages], std::byte* shared)
      : view_(view), shared_(shared) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kImages; ++i) image(i).fetch(images[i] + network.fused_image);
    end_copy_group();
    await_copies<0>();
  }

  LOCKSTEP_DEVICE void set_input(const Input& input) {
    const int features = view_.geometry.feature_chunks;
    LOCKSTEP_UNROLL
    for (int half = 0; half < kRowsPerQuad; ++half) {
      const Word* row = reinterpret_cast<const Word*>(view_.table.row(shuffle(input.row, half, 4)));
      const Fragment extras = shuffle(narrow(input.extras.data()), half, 4);
      Word own_extras = extras.block[0];
      LOCKSTEP_UNROLL
      for (int i = 1; i < 4; ++i) own_extras = thread_in_quad() == i ? extras.block[i] : own_extras;
      LOCKSTEP_UNROLL
      for (int chunk = 0; chunk < kInputs / kChunkValues; ++chunk) {
        Word word = chunk == features ? own_extras : 0;
        if (chunk < features) word = row[4 * chunk + thread_in_quad()];
        input_[0][chunk / 2].block[chunk % 2 * 2 + half] = word;
      }
    }
  }

  LOCKSTEP_DEVICE void run(int index, QuadRow (&outputs)[kRowsPerQuad]) const {
    Fragment lower[1][kHidden / kTile];
    Fragment upper[1][kHidden / kTile];
    const auto activate = [](auto& tiles) {
      return [&tiles](int, int j, const float* sums) { tiles[0][j] = leaky_relu(narrow(sums)); };
    };
    image(index).multiply<0, false>(input_, activate(lower));
    image(index).multiply<1, false>(lower, activate(upper));
    image(index).multiply<2, false>(upper, [&](int, int j, const float* sums) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < 8; ++i) outputs[i / 2 % 2].held(4 * j + i / 4 * 2 + i % 2) = sums[i];
    });
  }

  /// One warpgroup to a multiprocessor, while there are enough of those. Blocks stay for all their
  /// rows, since each has to fetch the images.
  static Grid grid(const GpuState& state, int items, int images) {
    constexpr int kWarpgroup = 4 * kWarp;
    const int units = cuda(state.device).properties().multiProcessorCount;
    const int threads = items <= units * kWarpgroup / 2 ? kWarpgroup : kThreads;
    return {dim3(std::min(divide_up(items, threads / 2), 2 * units / images)), threads,
            images * kImageStride};
  }

 private:
  LOCKSTEP_DEVICE Image image(int index) const { return Image(shared_ + index * kImageStride); }

  const GpuView& view_;
  std::byte* shared_;
  Fragment input_[1][kInputs / kTile];
};

}  // namespace lockstep::fused
