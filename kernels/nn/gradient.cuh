#pragma once

#include "nn/backpropagate.cuh"
#include "nn/fused_gradient.cuh"

namespace lockstep {

template <class Objective>
void GpuNetworks::gradient(Batch batch, const Objective& objective, Range networks) {
  static_assert(Objective::kNetworks <= kMaxNetworks);
  const int at_once = lanes_in_wave(*state_, batch);
  for (int first = 0; first < batch.lanes; first += at_once) {
    const Wave wave{{std::min(at_once, batch.lanes - first), batch.rows},
                    first,
                    static_cast<int>(networks.begin),
                    static_cast<int>(networks.size())};
    if (state_->resident) {
      fused::write_partials(*state_, wave, objective);
    } else {
      const dim3 slabs(wave.lanes * slabs_per_lane(wave), wave.networks);
      launch_member(state_->device, slab_grid(*state_, slabs),
                    BackpropagateKernel<Objective>{state_->view, wave, objective});
      multiply_saved(*state_, wave);
    }
    if (updates_whole(*state_, batch)) {
      state_->unsummed = wave;
    } else {
      reduce_partials(*state_, wave);
    }
  }
}

}  // namespace lockstep
