#include "device/for_each.cuh"
#include "device/for_each_crew.cuh"
#include "lockstep/learn/allocator_tasks.hpp"
#include "nn/forward_steps.cuh"
#include "nn/gradient.cuh"

namespace lockstep {

template void GpuNetworks::forward_steps(int, int, int, const ScoreCells&, GpuNetworks&);
template void GpuNetworks::gradient(Batch, const GivenSlopes&, Range);
template void gpu_for_each_crew(Device&, int, const FindBets&);
template void gpu_for_each_crew(Device&, int, const PlayEpisodes&);
template void gpu_for_each_crew(Device&, int, const PlayBackwards&);
template void gpu_for_each_crew(Device&, int, const FindBetsBackwards&);
template void gpu_for_each(Device&, int, const DrawEpisodes&);
template void gpu_for_each(Device&, int, const StepRule&);

}  // namespace lockstep
