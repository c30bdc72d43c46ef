// The driver chooses among the versions of a kernel that the program holds. What the kernels may
// do depends on that choice, and not on the GPU: Hopper may be running code for sm_90 or sm_80.
#include "device/launch.cuh"
#include "lockstep/core/build.hpp"
#include "lockstep/core/error.hpp"

namespace lockstep {
namespace {

/// A kernel that is never started. Its launch bound tells the host how it was compiled.
__global__ void __launch_bounds__(kHasWgmma ? 2 * kWarp : kWarp) probe_kernel() {}

}  // namespace

LoadedCode find_loaded_code(int ordinal) {
  // Graphs hold dependent launches from CUDA 12.3 on.
  constexpr int kFirstWithOverlap = 12'030;
  check(cudaSetDevice(ordinal), "binding the GPU");
  cudaFuncAttributes probe{};
  const cudaError_t status = cudaFuncGetAttributes(&probe, probe_kernel);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion ||
      status == cudaErrorJitCompilationDisabled || status == cudaErrorJitCompilerNotFound) {
    throw InputError(
        std::string("this GPU cannot run the build's code, which is for ") + kGpuArchitectures +
        ": " + cudaGetErrorString(status) +
        "; build with its architecture in LOCKSTEP_GPU_ARCHITECTURES, or pass --device cpu");
  }
  check(status, "loading a kernel");
  int driver = 0;
  cudaDriverGetVersion(&driver);
  return {.has_wgmma = probe.maxThreadsPerBlock > kWarp,
          .overlaps_launches =
              probe.ptxVersion >= 90 && std::min(driver, CUDART_VERSION) >= kFirstWithOverlap};
}

}  // namespace lockstep
