#pragma once

#include <cuda_runtime.h>

#include "device/cuda_device.hpp"

namespace lockstep {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = ~0U;
constexpr int kSharedWithoutAsking = 48 << 10;

/// On Hopper a kernel starts while the one before it still runs, which hides the launch. Until it
/// has called this, a kernel may write nothing, and read nothing that its predecessor writes.
/// Earlier kernels have ended, because each lets its successor start only after its own wait.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

struct Grid {
  dim3 blocks;
  int threads = 0;
  int shared_bytes = 0;
  /// The percentage of a multiprocessor's memory to use as shared memory and not as cache. Kernels
  /// that ask for the same can run side by side.
  int carveout = cudaSharedmemCarveoutMaxShared;
};

/// For kernels that do better with a large cache than beside their neighbours.
constexpr int kMostCache = cudaSharedmemCarveoutDefault;

/// The kernel must call `await_previous_kernel`.
template <class... Parameters, class... Arguments>
void launch(Device& device, void (*kernel)(Parameters...), const Grid& grid,
            const Arguments&... arguments) {
  if (grid.blocks.x == 0) return;
  CudaDevice& gpu = cuda(device);
  if (grid.shared_bytes > kSharedWithoutAsking) {
    // A ceiling that never changes, since one kernel may stand in a graph at several sizes.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(gpu.properties().sharedMemPerBlockOptin)),
          "reserving shared memory");
  }
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, grid.carveout),
        "sizing the cache");
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = grid.blocks;
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = gpu.stream();
  config.attrs = &overlap;
  config.numAttrs = gpu.is_hopper() ? 1 : 0;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace lockstep
