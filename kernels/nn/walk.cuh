#pragma once

#include "nn/slab.cuh"

namespace lockstep {

/// All steps of a slab's items in one launch: for a rollout, network, sampling and market step.
template <class Walk>
__global__ void __launch_bounds__(kSlabThreads, 4)
    walk_kernel(const __grid_constant__ GpuView view, const std::byte* partner_image,
                int network_index, int items, int steps, const __grid_constant__ Walk task) {
  extern __shared__ __align__(16) std::byte slab_memory[];
  Slab slab(view, slab_memory);
  const GpuNetwork& network = view.geometry.networks[network_index];
  const int index = static_cast<int>(blockIdx.x) * kSlabRows + Slab::own_row();
  await_previous_kernel();
  auto item = task.load(min(index, items - 1));
  for (int step = 0; step < steps; ++step) {
    const Input input = task.input(item);
    if (step + 1 < steps) {
      // A walk mostly goes on to the next row.
      asm volatile("prefetch.global.L2 [%0];" ::"l"(
          view.table.row(input.row + 1) + threadIdx.x % 4 * (view.table.row_bytes - 1) / 3));
    }
    const auto outputs_of = [&](const std::byte* image) {
      slab.use_image(image);
      slab.set_input(input, network);
      slab.forward(network, [](int, int, int, const Fragment&) {});
      return slab.outputs(network, index < items);
    };
    const QuadRow outputs = outputs_of(view.image);
    if constexpr (PairedWalk<Walk>) {
      task.advance(item, step, outputs, outputs_of(partner_image));
    } else {
      task.advance(item, step, outputs);
    }
  }
}

template <class Walk>
void GpuNetworks::walk(int network, int items, int steps, const Walk& task, GpuNetworks& partner) {
  launch(state_->device, walk_kernel<Walk>, slab_grid(*state_, dim3(divide_up(items, kSlabRows))),
         state_->view, partner.state_->view.image, network, items, steps, task);
}

}  // namespace lockstep
