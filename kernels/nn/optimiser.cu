// The gradient's norm, AdamW, and the packed weights that the other kernels read.
#include "device/for_each.cuh"
#include "lockstep/nn/networks.hpp"
#include "nn/norm.cuh"
#include "nn/placement.cuh"

namespace lockstep {
namespace {

/// Tiles that a block of the optimiser takes where members share the device.
constexpr int kCrowdedTiles = 4;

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
  Gradients gradients;

  LOCKSTEP_DEVICE void operator()() const {
    const Gradient& own = gradients.by_network[blockIdx.y];
    if (std::cmp_greater_equal(blockIdx.x, own.tiles.count)) return await_previous_kernel();
    const int owner = own_parameter(own);
    await_previous_kernel();
    measure(own, owner >= 0 ? own.sums[owner] : 0);
  }
};

/// Every block sums the tiles' squares again, in the same order, and so has the same norm.
template <int kTiles>
struct OptimiserStepKernel : ParameterKernel {
  Gradients gradients;
  std::array<AdamW, kMaxNetworks> steps;
  std::byte* packed_weights;

  LOCKSTEP_DEVICE void operator()() const {
    let_next_kernel_start();
    const Gradient& gradient = gradients.by_network[blockIdx.y];
    const AdamW& step = steps[blockIdx.y];
    const int tiles = gradient.tiles.count;
    Placement own[kTiles];
    AdamW::Parameter before[kTiles];
    float slopes[kTiles];
    LOCKSTEP_UNROLL
    for (int i = 0; i < kTiles; ++i) {
      if (const int tile = static_cast<int>(blockIdx.x) * kTiles + i; tile < tiles)
        own[i] = gradient.placements[tile * kTileValues + threadIdx.x];
      before[i] = step.read(max(own[i].parameter, 0));
    }
    const float rate = *step.learning_rate;
    await_previous_kernel();
    // All loads go out together, since each that followed the barrier would hold up the next
    // update.
    const std::int64_t number = *gradient.step;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kTiles; ++i) slopes[i] = step.gradient(max(own[i].parameter, 0));
    float squares = static_cast<int>(threadIdx.x) < tiles ? gradient.squares[threadIdx.x] : 0;
    if (blockIdx.x == 0 && threadIdx.x == 0) step.count_step(number);
    for (auto tile = static_cast<int>(threadIdx.x) + kTileValues; tile < tiles; tile += kTileValues)
      squares += gradient.squares[tile];
    const AdamW::Factors factors = step.factors(number, rate);
    const float clip = step.clip(sum_over_block(squares) / (step.batch_rows * step.batch_rows));
    LOCKSTEP_UNROLL
    for (int i = 0; i < kTiles; ++i) {
      if (own[i].parameter >= 0)
        place(packed_weights, own[i],
              step.apply(own[i].parameter, before[i], slopes[i] * clip, factors));
    }
  }
};

}  // namespace

template void gpu_for_each(Device&, int, const Follow&);

void GpuNetworks::load(std::span<const float> parameters) {
  for (const Gradient& own : state_->gradients) {
    launch_member(state_->device, {dim3(own.tiles.count), kTileValues},
                  PackKernel{{}, parameters, own.placements, state_->packed_weights.data()});
    parameters = parameters.subspan(own.sums.size() - 1);
  }
}

void GpuNetworks::optimiser_step(std::span<const AdamW> steps, Range networks) {
  if (const std::optional<Wave> wave = std::exchange(state_->unsummed, {}))
    return update_whole(*state_, *wave, steps);
  const Gradients gradients(state_->gradients, networks);
  const auto grid = [&](int tiles_each) {
    return Grid{dim3(divide_up(gradients.most_tiles, tiles_each), gradients.count), kTileValues};
  };
  if (!state_->is_alone) launch_member(state_->device, grid(1), NormKernel{{}, gradients});
  const auto start = [&]<int kTiles>() {
    OptimiserStepKernel<kTiles> kernel{{}, gradients, {}, state_->packed_weights.data()};
    std::ranges::copy(steps, kernel.steps.begin());
    launch_member(state_->device, grid(kTiles), kernel);
  };
  is_crowded(*state_) ? start.operator()<kCrowdedTiles>() : start.operator()<1>();
}

}  // namespace lockstep
