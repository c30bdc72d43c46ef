// The gradient's norm, AdamW, and the packed weights that the other kernels read.
#include "device/for_each.cuh"
#include "lockstep/nn/networks.hpp"
#include "nn/norm.cuh"

namespace lockstep {
namespace {

LOCKSTEP_DEVICE int parameter_index() {
  return static_cast<int>(blockIdx.x * kTileValues + threadIdx.x);
}

LOCKSTEP_DEVICE void place(std::byte* packed_weights, const Placement& placement, float value) {
  const auto write = [&](int byte) {
    if (placement.is_bias != 0) {
      *reinterpret_cast<float*>(packed_weights + byte) = value;
    } else {
      *reinterpret_cast<__nv_bfloat16*>(packed_weights + byte) = __float2bfloat16(value);
    }
  };
  write(placement.first);
  if (placement.second != placement.first) write(placement.second);
}

/// A thread for each parameter.
struct ParameterKernel {
  static constexpr int kThreads = kTileValues;
  static constexpr int kLeastBlocks = 0;
};

struct PackKernel : ParameterKernel {
  std::span<const float> parameters;
  const Placement* placements;
  std::byte* packed_weights;

  LOCKSTEP_DEVICE void operator()() const {
    await_previous_kernel();
    const unsigned i = parameter_index();
    if (i < parameters.size()) place(packed_weights, placements[i], parameters[i]);
  }
};

struct NormKernel : ParameterKernel {
  Norm norm;
  const std::int64_t* sums;

  LOCKSTEP_DEVICE void operator()() const {
    const int owner = own_parameter(norm);
    await_previous_kernel();
    measure(norm, owner >= 0 ? sums[owner] : 0);
  }
};

/// Every block sums the tiles' squares again, in the same order, and so has the same norm.
struct OptimiserStepKernel : ParameterKernel {
  AdamW step;
  Norm norm;
  int tiles;
  const Placement* placements;
  std::byte* packed_weights;

  LOCKSTEP_DEVICE void operator()() const {
    const int i = min(parameter_index(), step.count - 1);
    const Placement placement = placements[i];
    const AdamW::Parameter before = step.read(i);
    await_previous_kernel();
    const std::int64_t number = *norm.step;
    const float gradient = step.gradient(i);
    float squares = 0;
    for (auto tile = static_cast<int>(threadIdx.x); tile < tiles; tile += kTileValues)
      squares += norm.squares[tile];
    const AdamW::Factors factors =
        step.factors(number, sum_over_block(squares) / (step.batch_rows * step.batch_rows));
    if (parameter_index() < step.count)
      place(packed_weights, placement, step.apply(i, before, gradient, factors));
    if (parameter_index() == 0) step.count_step();
  }
};

Grid over_parameters(const GpuState& state) {
  return {dim3(divide_up(static_cast<int>(state.placements.size()), kTileValues)), kTileValues};
}

}  // namespace

template void gpu_for_each(Device&, int, const Follow&);

void GpuNetworks::load(std::span<const float> parameters) {
  launch_member(
      state_->device, over_parameters(*state_),
      PackKernel{{}, parameters, state_->placements.data(), state_->packed_weights.data()});
}

void GpuNetworks::optimiser_step(const AdamW& step) {
  const auto tiles = static_cast<int>(state_->squares.size());
  if (!state_->is_alone)
    launch_member(state_->device, {dim3(tiles), kTileValues},
                  NormKernel{{}, state_->norm, step.sums});
  launch_member(
      state_->device, over_parameters(*state_),
      OptimiserStepKernel{
          {}, step, state_->norm, tiles, state_->placements.data(), state_->packed_weights.data()});
}

}  // namespace lockstep
