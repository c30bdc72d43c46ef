#pragma once

#include "nn/backpropagate.cuh"
#include "nn/fused_gradient.cuh"

namespace lockstep {

template <class Objective>
void GpuNetworks::gradient(Batch batch, const Objective& objective, std::span<std::int64_t> sums) {
  static_assert(Objective::kNetworks <= kMaxNetworks);
  const int at_once = lanes_in_wave(state_->device, batch);
  for (int first = 0; first < batch.lanes; first += at_once) {
    const Wave wave{{std::min(at_once, batch.lanes - first), batch.rows}, first};
    if (state_->resident) {
      fused::write_partials(*state_, wave, objective);
    } else {
      const dim3 slabs(wave.lanes * slabs_per_lane(wave), Objective::kNetworks);
      launch_member(state_->device, slab_grid(*state_, slabs),
                    BackpropagateKernel<Objective>{state_->view, wave, objective});
      multiply_saved(*state_, wave);
    }
    reduce_partials(*state_, wave, sums);
  }
}

}  // namespace lockstep
