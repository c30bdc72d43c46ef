#include "device/for_each.cuh"
#include "lockstep/learn/dqn_tasks.hpp"
#include "lockstep/learn/replay_sampling.hpp"
#include "nn/forward_steps.cuh"
#include "nn/gradient.cuh"

namespace lockstep {

template void GpuNetworks::forward_steps(int, int, int, const Explore&, GpuNetworks&);
template void GpuNetworks::forward_steps(int, int, int, const Bootstrap&, GpuNetworks&);
template void GpuNetworks::gradient(Batch, const DqnObjective&, Range);
template void gpu_for_each(Device&, int, const AddBonus<Replay>&);
template void gpu_for_each(Device&, int, const SumPriorities&);
template void gpu_for_each(Device&, int, const DrawSamples&);

}  // namespace lockstep
