// A walk in one launch: for a rollout, the network, sampling and market step of every step.
//
// A Forward takes kRowsPerQuad rows for each four threads through the networks:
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

/// The reading of this thread's own row, for which its whole quad works.
template <class Forward, class Walk, class Cue>
LOCKSTEP_DEVICE auto read_own_row(Forward& forward, const Walk& task, const Cue& cue) {
  QuadRow outputs[Forward::kRowsPerQuad];
  QuadRow partners[Forward::kRowsPerQuad];
  forward.run(0, outputs);
  if constexpr (PairedWalk<Walk>) forward.run(1, partners);
  const auto read = [&](int row) {
    if constexpr (PairedWalk<Walk>) {
      return task.read(shuffle(cue, row, 4), outputs[row], partners[row]);
    } else {
      return task.read(shuffle(cue, row, 4), outputs[row]);
    }
  };
  const auto first = read(0);
  if constexpr (Forward::kRowsPerQuad == 1) {
    return first;
  } else {
    const auto second = read(1);
    return thread_in_quad() == 0 ? first : second;
  }
}

template <class Forward, class Walk>
LOCKSTEP_DEVICE void walk_items(Forward& forward, const FeatureView& table, int items, int steps,
                                const Walk& task) {
  constexpr int kRows = Forward::kRowsPerQuad;
  const int per_block = static_cast<int>(blockDim.x) / 4 * kRows;
  const int own = (warp_in_block() * kRows + thread_in_quad() % kRows) * 8 + fragment_row();
  for (int first = static_cast<int>(blockIdx.x) * per_block; first < items;
       first += static_cast<int>(gridDim.x) * per_block) {
    const bool has_item = thread_in_quad() < kRows && first + own < items;
    auto item = task.load(min(first + own, items - 1));
    for (int step = 0; step < steps; ++step) {
      const Input input = task.input(item);
      forward.set_input(input);
      // A walk mostly goes on to the next row.
      if (has_item && step + 1 < steps) prefetch_row(table, input.row + 1);
      const auto reading = read_own_row(forward, task, task.cue(item, step));
      if (has_item) task.advance(item, step, reading);
      __syncwarp();
    }
  }
}

template <class Forward, class Walk>
__global__ void __launch_bounds__(Forward::kMostThreads, Forward::kLeastBlocks)
    walk_kernel(const __grid_constant__ GpuView view, const std::byte* partner_image, int network,
                int items, int steps, const __grid_constant__ Walk task) {
  if constexpr (Forward::kCanRun) {
    extern __shared__ __align__(1024) std::byte walk_memory[];
    const std::byte* images[PairedWalk<Walk> ? 2 : 1] = {view.image};
    if constexpr (PairedWalk<Walk>) images[1] = partner_image;
    await_previous_kernel();
    Forward forward(view, view.geometry.networks[network], images, walk_memory);
    walk_items(forward, view.table, items, steps, task);
  } else {
    __trap();
  }
}

template <class Walk>
void GpuNetworks::walk(int network, int items, int steps, const Walk& task, GpuNetworks& partner) {
  constexpr int kImages = PairedWalk<Walk> ? 2 : 1;
  const auto start = [&]<class Forward>() {
    launch(state_->device, walk_kernel<Forward, Walk>, Forward::grid(*state_, items, kImages),
           state_->view, partner.state_->view.image, network, items, steps, task);
  };
  if (!state_->resident) return start.template operator()<SlabForward>();
  with_widths(*state_->resident, [&]<int kInputs, int kHidden>() {
    using Resident = ResidentForward<kInputs, kHidden>;
    start.template
    operator()<std::conditional_t<kImages <= Resident::kImagesThatFit, Resident, SlabForward>>();
  });
}

}  // namespace lockstep
