// A walk in one launch: for a rollout, the network, sampling and market step of every step.
//
// A Forward takes kRowsPerQuad rows for each four threads through the networks:
//   void set_input(const Input&)           the first kRowsPerQuad of the four each give a row's
//   void run(int image, QuadRow (&)[])     the outputs of those rows
#pragma once

#include "nn/fused_forward.cuh"
#include "nn/slab.cuh"

namespace lockstep {

/// The general path's Forward.
class SlabForward {
 public:
  static constexpr int kRowsPerQuad = 1;
  static constexpr int kMostThreads = kSlabThreads;
  static constexpr int kLeastBlocks = 4;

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
      if (has_item && step + 1 < steps) {
        // A walk mostly goes on to the next row.
        for (const int byte : {0, table.row_bytes / 2, table.row_bytes - 1})
          asm volatile("prefetch.global.L2 [%0];" ::"l"(table.row(input.row + 1) + byte));
      }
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
  if constexpr (kHasWgmma || std::is_same_v<Forward, SlabForward>) {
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
  const auto start = [&]<class Forward>() {
    launch(state_->device, walk_kernel<Forward, Walk>,
           Forward::grid(*state_, items, PairedWalk<Walk> ? 2 : 1), state_->view,
           partner.state_->view.image, network, items, steps, task);
  };
  if (state_->is_fused) return start.template operator()<fused::Forward>();
  start.template operator()<SlabForward>();
}

}  // namespace lockstep
