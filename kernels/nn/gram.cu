#include "device/for_each.cuh"
#include "lockstep/nn/gram.hpp"

namespace lockstep {

template void gpu_for_each(Device&, int, const AddGramTile&);

}  // namespace lockstep
