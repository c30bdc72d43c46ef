#include "device/for_each.cuh"
#include "lockstep/learn/ppo_objective.hpp"
#include "lockstep/learn/tally_buffer.hpp"
#include "nn/forward_steps.cuh"
#include "nn/gradient.cuh"

namespace lockstep {

template void GpuNetworks::forward_steps(int, int, int, const Collect&, GpuNetworks&);
template void GpuNetworks::forward_steps(int, int, int, const ComputeValues&, GpuNetworks&);
template void GpuNetworks::gradient(Batch, const PpoObjective&, Range);
template void gpu_for_each(Device&, int, const AddBonus<Rollout>&);
template void gpu_for_each(Device&, int, const EstimateAdvantages&);
template void gpu_for_each(Device&, int, const ScaleAdvantages&);
template void gpu_for_each(Device&, int, const SumNotes&);
template void gpu_for_each(Device&, int, const SendTally&);

}  // namespace lockstep
