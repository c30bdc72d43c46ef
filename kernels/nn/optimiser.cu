// The gradient's norm, AdamW, and the packed weights that the other kernels read.
#include "device/for_each.cuh"
#include "lockstep/nn/networks.hpp"
#include "nn/norm.cuh"

namespace lockstep {
namespace {

/// Tiles that a block of the optimiser takes where members share the device.
constexpr int kCrowdedTiles = 4;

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

/// A block owns tiles of a partial, and a thread the parameter of one value in each.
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
    const Placement placement = placements[blockIdx.x * kTileValues + threadIdx.x];
    if (placement.parameter >= 0) place(packed_weights, placement, parameters[placement.parameter]);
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
template <int kTiles>
struct OptimiserStepKernel : ParameterKernel {
  AdamW step;
  Norm norm;
  int tiles;
  const Placement* placements;
  std::byte* packed_weights;

  LOCKSTEP_DEVICE void operator()() const {
    let_next_kernel_start();
    Placement own[kTiles];
    AdamW::Parameter before[kTiles];
    float gradients[kTiles];
    LOCKSTEP_UNROLL
    for (int i = 0; i < kTiles; ++i) {
      if (const int tile = static_cast<int>(blockIdx.x) * kTiles + i; tile < tiles)
        own[i] = placements[tile * kTileValues + threadIdx.x];
      before[i] = step.read(max(own[i].parameter, 0));
    }
    const float rate = *step.learning_rate;
    await_previous_kernel();
    // All loads go out together, since each that followed the barrier would hold up the next
    // update.
    const std::int64_t number = *norm.step;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kTiles; ++i) gradients[i] = step.gradient(max(own[i].parameter, 0));
    float squares = static_cast<int>(threadIdx.x) < tiles ? norm.squares[threadIdx.x] : 0;
    if (blockIdx.x == 0 && threadIdx.x == 0) step.count_step(number);
    for (auto tile = static_cast<int>(threadIdx.x) + kTileValues; tile < tiles; tile += kTileValues)
      squares += norm.squares[tile];
    const AdamW::Factors factors = step.factors(number, rate);
    const float clip = step.clip(sum_over_block(squares) / (step.batch_rows * step.batch_rows));
    LOCKSTEP_UNROLL
    for (int i = 0; i < kTiles; ++i) {
      if (own[i].parameter >= 0)
        place(packed_weights, own[i],
              step.apply(own[i].parameter, before[i], gradients[i] * clip, factors));
    }
  }
};

}  // namespace

template void gpu_for_each(Device&, int, const Follow&);

void GpuNetworks::load(std::span<const float> parameters) {
  launch_member(
      state_->device, {dim3(static_cast<unsigned>(state_->squares.size())), kTileValues},
      PackKernel{{}, parameters, state_->layout->placements.data(), state_->packed_weights.data()});
}

void GpuNetworks::optimiser_step(const AdamW& step) {
  const auto tiles = static_cast<int>(state_->squares.size());
  if (!state_->is_alone)
    launch_member(state_->device, {dim3(tiles), kTileValues},
                  NormKernel{{}, state_->norm, step.sums});
  const auto start = [&]<int kTiles>() {
    launch_member(state_->device, {dim3(divide_up(tiles, kTiles)), kTileValues},
                  OptimiserStepKernel<kTiles>{{},
                                              step,
                                              state_->norm,
                                              tiles,
                                              state_->layout->placements.data(),
                                              state_->packed_weights.data()});
  };
  is_crowded(*state_) ? start.operator()<kCrowdedTiles>() : start.operator()<1>();
}

}  // namespace lockstep
