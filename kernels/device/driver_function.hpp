#pragma once

#include <cuda.h>

#include "device/cuda_device.hpp"

namespace lockstep {

/// Looks up a function of the CUDA driver. The executable must start where there is no driver, so
/// it does not link to one.
template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &address, 12'000, cudaEnableDefault), name);
#else
  check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault), name);
#endif
  return reinterpret_cast<Function*>(address);
}
#define LOCKSTEP_DRIVER(name) driver_function<decltype(name)>(#name)

}  // namespace lockstep
