#pragma once

#include <cuda_runtime.h>

#include <array>

#include "device/cuda_device.hpp"

namespace lockstep {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = ~0U;

/// Whether the architecture that is being compiled for has Hopper's warpgroup products.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool kHasWgmma = true;
#else
constexpr bool kHasWgmma = false;
#endif

/// From Hopper on, a kernel starts while the one before it still runs, which hides the launch.
/// Until it has called this, a kernel may write nothing, and read nothing that its predecessor
/// writes. Earlier kernels have ended, because each lets its successor start only after its own
/// wait.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Lets the next kernel start at once, and not only after this one's wait. That one must then read
/// nothing early that this one's predecessor writes either. The short kernels that end an update do
/// so, since none reads their results, or a gradient's, before its wait.
__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Launches a kernel, which must call `await_previous_kernel`. Such a launch cannot be recorded.
template <class... Parameters>
void launch(Device& device, void (*kernel)(Parameters...), const Grid& grid,
            std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters)> addresses{static_cast<void*>(&arguments)...};
  cuda(device).launch(reinterpret_cast<const void*>(kernel), grid, addresses.data());
}

// A kernel that members can share is a struct of one member's arguments, whose `operator()` is what
// each thread does. It has kThreads and kLeastBlocks as its launch bounds, calls
// `await_previous_kernel`, and leaves the grid's third index alone.

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, Kernel::kLeastBlocks)
    member_kernel(const __grid_constant__ Kernel kernel) {
  kernel();
}

/// A block belongs to one member. No kernel writes the arguments, so it fetches them early.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, Kernel::kLeastBlocks)
    members_kernel(const Kernel* members) {
  constexpr unsigned kWords = sizeof(Kernel) / sizeof(int);
  static_assert(sizeof(Kernel) % sizeof(int) == 0);
  __shared__ alignas(Kernel) int words[kWords];
  for (unsigned i = threadIdx.x; i < kWords; i += blockDim.x)
    words[i] = reinterpret_cast<const int*>(members + blockIdx.z)[i];
  __syncthreads();
  (*reinterpret_cast<const Kernel*>(words))();
}

template <class Kernel>
void launch_member(Device& device, const Grid& grid, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  cuda(device).launch_member({reinterpret_cast<const void*>(member_kernel<Kernel>),
                              reinterpret_cast<const void*>(members_kernel<Kernel>)},
                             grid, std::as_bytes(std::span(&kernel, 1)));
}

}  // namespace lockstep
