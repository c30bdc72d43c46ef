#include "nn/tile_sums.cuh"

namespace lockstep {
namespace {

constexpr int kReduceWarps = kTileValues / kWarp;
/// A lone rank has the whole sum here, and so saves the norm's own kernel.
struct ReduceArguments : Partials {
  Gradients gradients;
  bool adds;
  bool measures;

  LOCKSTEP_DEVICE const Gradient& own() const { return gradients.by_network[blockIdx.y]; }

  /// Waits for the gradient's kernel, and numbers the coming step. The step before it had ended
  /// when the gradient began.
  LOCKSTEP_DEVICE void await_gradient() const {
    const std::int64_t steps = own().counts->steps;
    await_previous_kernel();
    if (blockIdx.x == 0 && threadIdx.x == 0) *own().step = steps + 1;
  }

  /// Returns the parameter's whole sum, or 0 for padding.
  LOCKSTEP_DEVICE std::int64_t store(int owner, std::int64_t sum) const {
    if (owner < 0) return 0;
    std::int64_t& total = own().sums[owner];
    return total = sum + (adds ? total : 0);
  }
};

/// A block sums one tile, and its warps share out the partials.
template <int kBatches>
struct ReduceByBlockKernel : ReduceArguments {
  static constexpr int kThreads = kTileValues;
  static constexpr int kLeastBlocks = 4 / kBatches;

  LOCKSTEP_DEVICE void operator()() const {
    __shared__ std::int64_t by_warp[kReduceWarps][8][kWarp];
    const int thread = thread_in_warp();
    const int warp = warp_in_block();
    let_next_kernel_start();
    if (std::cmp_greater_equal(blockIdx.x, own().tiles.count)) return await_previous_kernel();
    const std::int32_t owner = own_parameter(own());
    await_gradient();
    const TileSums sum =
        sum_tile<kBatches>(own(), static_cast<int>(blockIdx.x), warp, kReduceWarps);
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i) by_warp[warp][i][thread] = sum.own[i];
    __syncthreads();

    std::int64_t total = 0;
    LOCKSTEP_UNROLL
    for (const auto& part : by_warp) total += part[warp][thread];
    total = store(owner, total);
    if (measures) measure(own(), total);
  }
};

/// For many members with few partials each: a warp sums one tile alone. It adds up the squares in
/// the order of `sum_over_block`, so the norm has the same bits.
struct ReduceByWarpKernel : ReduceArguments {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kWarp;
  static constexpr int kLeastBlocks = 6;

  LOCKSTEP_DEVICE void operator()() const {
    const int tile = static_cast<int>(blockIdx.x) * kWarps + warp_in_block();
    await_gradient();
    if (tile >= own().tiles.count) return;
    int owners[8];
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i)
      owners[i] = own().owners[tile * kTileValues + i * kWarp + thread_in_warp()];
    const TileSums sum = sum_tile<1>(own(), tile, 0, 1);
    float squares = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i) squares += sum_over_warp(square_of(store(owners[i], sum.own[i])));
    if (measures && thread_in_warp() == 0) own().squares[tile] = squares;
  }
};

}  // namespace

void reduce_partials(GpuState& state, Wave wave) {
  const ReduceArguments job{
      {state, wave},
      {state.gradients, {wave.first_network, wave.first_network + wave.networks}},
      wave.first_lane > 0,
      state.is_alone};
  const Grid grid{dim3(job.gradients.most_tiles, wave.networks), kTileValues};
  if (is_crowded(state) && job.count <= kMostPartialsForAWarp) {
    const dim3 blocks(divide_up(job.gradients.most_tiles, ReduceByWarpKernel::kWarps),
                      wave.networks);
    launch_member(state.device, {blocks, ReduceByWarpKernel::kThreads}, ReduceByWarpKernel{job});
  } else if (job.count >= 2 * kLoadsInFlight * kReduceWarps) {
    launch_member(state.device, grid, ReduceByBlockKernel<2>{job});
  } else {
    launch_member(state.device, grid, ReduceByBlockKernel<1>{job});
  }
}

}  // namespace lockstep
