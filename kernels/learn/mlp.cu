#include "lockstep/learn/mlp_tasks.hpp"
#include "nn/forward_steps.cuh"
#include "nn/gradient.cuh"

namespace lockstep {

template void GpuNetworks::gradient(Batch, const SquaredError&, Range);
template void GpuNetworks::forward_steps(int, int, int, const MeasureError&, GpuNetworks&);
template void GpuNetworks::forward_steps(int, int, int, const PredictRows&, GpuNetworks&);

}  // namespace lockstep
