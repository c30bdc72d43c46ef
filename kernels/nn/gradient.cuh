#pragma once

#include "nn/backpropagate.cuh"
#include "nn/fused_gradient.cuh"

namespace lockstep {

template <class Objective>
void GpuNetworks::gradient(Batch batch, const Objective& objective, std::span<std::int64_t> sums) {
  static_assert(Objective::kNetworks <= kMaxNetworks);
  if (state_->is_fused) {
    fused::write_partials(*state_, batch, objective);
  } else {
    const dim3 slabs(batch.lanes * slabs_per_lane(batch), Objective::kNetworks);
    launch(state_->device, backpropagate_kernel<Objective>, slab_grid(*state_, slabs), state_->view,
           batch, objective);
    multiply_stash(*state_, batch);
  }
  fold_partials(*state_, batch, sums);
}

}  // namespace lockstep
