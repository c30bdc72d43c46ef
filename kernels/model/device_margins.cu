#include "device/for_each.cuh"
#include "lockstep/model/device_margins.hpp"

namespace lockstep {

template void gpu_for_each(Device&, int, const SumLeaves&);
template void gpu_for_each(Device&, int, const WriteScores&);
template void gpu_for_each(Device&, int, const ApplyLayer&);

}  // namespace lockstep
