#include "lockstep/device/trace.hpp"

#include "lockstep/core/build.hpp"

namespace lockstep {

TraceRange::TraceRange([[maybe_unused]] const char* name) {
  if constexpr (kCudaBuilt) push_nvtx_range(name);
}

TraceRange::~TraceRange() {
  if constexpr (kCudaBuilt) pop_nvtx_range();
}

}  // namespace lockstep
