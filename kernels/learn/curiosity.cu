#include "device/for_each.cuh"
#include "lockstep/learn/curiosity_tasks.hpp"
#include "nn/forward_steps.cuh"
#include "nn/gradient.cuh"

namespace lockstep {

template void GpuNetworks::forward_steps(int, int, int, const Surprise&, GpuNetworks&);
template void GpuNetworks::gradient(Batch, const ForecastObjective&, Range);
template void gpu_for_each(Device&, int, const SumBonuses&);

}  // namespace lockstep
