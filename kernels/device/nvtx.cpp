#include <nvtx3/nvToolsExt.h>

#include "lockstep/device/trace.hpp"

namespace lockstep {

void push_nvtx_range(const char* name) { nvtxRangePushA(name); }
void pop_nvtx_range() { nvtxRangePop(); }

}  // namespace lockstep
