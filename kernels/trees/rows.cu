// The passes over rows that need no kernel of their own.
#include "device/for_each.cuh"
#include "device/reduce.cuh"
#include "lockstep/trees/grower.hpp"

namespace lockstep {

template void gpu_for_each(Device&, int, const PackCodes&);
template void gpu_for_each(Device&, int, const UnpackTiles&);
template void gpu_for_each(Device&, int, const SetMargins&);
template void gpu_reduce(Device&, int, const StartTree&, std::int64_t*);
template void gpu_reduce(Device&, int, const FindLargest&, std::int64_t*);
template void gpu_reduce(Device&, int, const Quantise&, std::int64_t*);

}  // namespace lockstep
