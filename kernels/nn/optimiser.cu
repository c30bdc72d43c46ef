// The gradient's norm, AdamW, and the image of the parameters that the other kernels read.
#include "device/for_each.cuh"
#include "lockstep/nn/networks.hpp"
#include "nn/fragment.cuh"
#include "nn/gpu_state.hpp"

namespace lockstep {
namespace {

LOCKSTEP_DEVICE int parameter_index() {
  return static_cast<int>(blockIdx.x * kOptimiserThreads + threadIdx.x);
}

/// Every thread gets the same bits, summed in a fixed tree. For one use in a kernel.
LOCKSTEP_DEVICE float sum_over_block(float value) {
  __shared__ float by_warp[kOptimiserThreads / kWarp];
  LOCKSTEP_UNROLL
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  }
  if (thread_in_warp() == 0) by_warp[threadIdx.x / kWarp] = value;
  __syncthreads();
  float total = 0;
  LOCKSTEP_UNROLL
  for (const float part : by_warp) total += part;
  return total;
}

LOCKSTEP_DEVICE void place(std::byte* image, const Placement& placement, float value) {
  if (placement.is_bias != 0) {
    *reinterpret_cast<float*>(image + placement.forward) = value;
    return;
  }
  *reinterpret_cast<__nv_bfloat16*>(image + placement.forward) = __float2bfloat16(value);
  if (placement.backward != placement.forward)
    *reinterpret_cast<__nv_bfloat16*>(image + placement.backward) = __float2bfloat16(value);
}

__global__ void __launch_bounds__(kOptimiserThreads)
    load_kernel(std::span<const float> parameters, const Placement* placements, std::byte* image) {
  await_previous_kernel();
  const unsigned i = parameter_index();
  if (i < parameters.size()) place(image, placements[i], parameters[i]);
}

__global__ void __launch_bounds__(kOptimiserThreads) squares_kernel(AdamW step, float* squares) {
  await_previous_kernel();
  const int i = parameter_index();
  const float gradient = i < step.count ? step.gradient(i) : 0;
  if (i == 0) step.count_step();
  const float total = sum_over_block(gradient * gradient);
  if (threadIdx.x == 0) squares[blockIdx.x] = total;
}

__global__ void __launch_bounds__(kOptimiserThreads)
    descend_kernel(AdamW step, const float* squares, const Placement* placements,
                   std::byte* image) {
  const int i = min(parameter_index(), step.count - 1);
  const Placement placement = placements[i];
  const AdamW::Parameter before = step.read(i);
  await_previous_kernel();
  const std::int64_t steps = step.counts->steps;
  float squared_norm = 0;
  for (unsigned block = threadIdx.x; block < gridDim.x; block += kOptimiserThreads) {
    squared_norm += squares[block];
  }
  const AdamW::Factors factors = step.factors(steps, sum_over_block(squared_norm));
  if (parameter_index() < step.count) place(image, placement, step.apply(i, before, factors));
}

Grid over_parameters(const GpuState& state) {
  return {dim3(static_cast<unsigned>(state.squares.size())), kOptimiserThreads};
}

}  // namespace

template void gpu_for_each(Device&, int, const Follow&);

void GpuNetworks::load(std::span<const float> parameters) {
  launch(state_->device, load_kernel, over_parameters(*state_), parameters,
         state_->placements.data(), state_->image.data());
}

void GpuNetworks::descend(const AdamW& step) {
  launch(state_->device, squares_kernel, over_parameters(*state_), step, state_->squares.data());
  launch(state_->device, descend_kernel, over_parameters(*state_), step, state_->squares.data(),
         state_->placements.data(), state_->image.data());
}

}  // namespace lockstep
