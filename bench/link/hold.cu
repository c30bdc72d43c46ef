#include "device/cuda_device.hpp"
#include "hold.hpp"

namespace lockstep {
namespace {

constexpr int kThreads = 512;
constexpr int kSharedBytes = 40 << 10;

__device__ long long now() {
  long long nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

__global__ void hold(long long nanoseconds) {
  for (const long long start = now(); now() - start < nanoseconds;) {
  }
}

}  // namespace

void hold_stream(Device& device, double microseconds) {
  hold<<<1, kThreads, kSharedBytes, cuda(device).stream()>>>(
      static_cast<long long>(microseconds * 1000));
  check(cudaGetLastError(), "launching the link's stand-in");
}

}  // namespace lockstep
