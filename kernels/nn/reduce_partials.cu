#include "nn/norm.cuh"

namespace lockstep {
namespace {

constexpr int kReduceWarps = kTileValues / kWarp;
/// Tiles that a thread loads together, once or twice over.
constexpr int kLoadsInFlight = 8;
constexpr int kMostPartialsForAWarp = 32;

/// Spares the L2 cache from writing back the kLoadsInFlight tiles that the warp has just read.
LOCKSTEP_DEVICE void discard(const Fragment* first, std::int64_t stride) {
  constexpr int kLineBytes = 128;
  static_assert(kLoadsInFlight * sizeof(Fragment) == kLineBytes, "a line for each thread");
  __syncwarp();
  const Fragment* line =
      first + fragment_row() * stride + thread_in_quad() * (kLineBytes / sizeof(Fragment));
  asm volatile("discard.global.L2 [%0], %1;" ::"l"(line), "n"(kLineBytes) : "memory");
}

/// A thread's eight values of one tile, summed over some partials. Each is rounded to an integer
/// first, so neither the warps' shares nor the ranks' matter.
struct TileSums {
  std::int64_t own[8] = {};
  bool fits = true;

  /// All tiles are checked before any is added, which also makes the compiler load them together.
  template <int kCount>
  LOCKSTEP_DEVICE void add(const Fragment (&tiles)[kCount]) {
    __nv_bfloat162 largest = as_pair(0);
    LOCKSTEP_UNROLL
    for (int i = 0; i < 4 * kCount; ++i)
      largest = __hmax2_nan(largest, __habs2(as_pair(tiles[i / 4].block[i % 4])));
    fits &= GradientUnits::fits(__low2float(largest)) && GradientUnits::fits(__high2float(largest));
    if (!fits) return;
    LOCKSTEP_UNROLL
    for (int i = 0; i < 4 * kCount; ++i) {
      own[i % 4 * 2] += GradientUnits::quantise(low_half(tiles[i / 4].block[i % 4]));
      own[i % 4 * 2 + 1] += GradientUnits::quantise(high_half(tiles[i / 4].block[i % 4]));
    }
  }
};

/// A lone rank has the whole sum here, and so saves the norm's own kernel.
struct ReduceArguments {
  const Fragment* partials;
  int count;
  int tiles;  ///< Of a partial.
  int weight_tiles;
  Norm norm;
  std::span<std::int64_t> sums;
  bool adds;
  bool measures;

  /// Also numbers the coming step. The one before it had ended when the gradient began.
  LOCKSTEP_DEVICE void await_gradient() const {
    const std::int64_t steps = norm.counts->steps;
    await_previous_kernel();
    if (blockIdx.x == 0 && threadIdx.x == 0) *norm.step = steps + 1;
  }

  /// Of every `step`th partial from `partial` on.
  template <int kBatches>
  LOCKSTEP_DEVICE TileSums sum_tile(int tile, int partial, int step) const {
    const std::int64_t stride = tiles * kWarp;
    const Fragment* values = partials + tile * kWarp + thread_in_warp();
    TileSums sum;
    constexpr int kLoads = kBatches * kLoadsInFlight;
    for (; partial + (kLoads - 1) * step < count; partial += kLoads * step) {
      Fragment loaded[kLoads];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kLoads; ++i) loaded[i] = values[(partial + i * step) * stride];
      sum.add(loaded);
      // Tiles of biases are padded with zeros that nothing writes again.
      LOCKSTEP_UNROLL
      for (int i = 0; i < kLoads; i += kLoadsInFlight)
        if (tile < weight_tiles)
          discard(values - thread_in_warp() + (partial + i * step) * stride, step * stride);
    }
    for (; partial < count; partial += 2 * step) {
      const Fragment two[] = {values[partial * stride], partial + step < count
                                                            ? values[(partial + step) * stride]
                                                            : Fragment{}};
      sum.add(two);
    }
    if (!sum.fits) atomic_add(sums.back(), 1);
    return sum;
  }

  /// Returns the parameter's whole sum, or 0 for padding.
  LOCKSTEP_DEVICE std::int64_t store(int owner, std::int64_t sum) const {
    if (owner < 0) return 0;
    return sums[owner] = sum + (adds ? sums[owner] : 0);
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
    const std::int32_t owner = own_parameter(norm);
    await_gradient();
    const TileSums sum = sum_tile<kBatches>(static_cast<int>(blockIdx.x), warp, kReduceWarps);
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i) by_warp[warp][i][thread] = sum.own[i];
    __syncthreads();

    std::int64_t total = 0;
    LOCKSTEP_UNROLL
    for (const auto& part : by_warp) total += part[warp][thread];
    total = store(owner, total);
    if (measures) measure(norm, total);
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
    if (tile >= tiles) return;
    int owners[8];
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i)
      owners[i] = norm.owners[tile * kTileValues + i * kWarp + thread_in_warp()];
    const TileSums sum = sum_tile<1>(tile, 0, 1);
    float squares = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i) squares += sum_over_warp(square_of(store(owners[i], sum.own[i])));
    if (measures && thread_in_warp() == 0) norm.squares[tile] = squares;
  }
};

}  // namespace

void reduce_partials(GpuState& state, Wave wave, std::span<std::int64_t> sums) {
  const GpuGeometry& geometry = state.view.geometry;
  const ReduceArguments job{reinterpret_cast<const Fragment*>(state.view.partials),
                            wave.lanes * partials_per_lane(wave),
                            geometry.partial_values / kTileValues,
                            geometry.weight_values / kTileValues,
                            state.norm,
                            sums,
                            wave.first_lane > 0,
                            state.is_alone};
  if (is_crowded(state) && job.count <= kMostPartialsForAWarp) {
    const Grid grid{dim3(divide_up(job.tiles, ReduceByWarpKernel::kWarps)),
                    ReduceByWarpKernel::kThreads};
    launch_member(state.device, grid, ReduceByWarpKernel{job});
  } else if (job.count >= 2 * kLoadsInFlight * kReduceWarps) {
    launch_member(state.device, {dim3(job.tiles), kTileValues}, ReduceByBlockKernel<2>{job});
  } else {
    launch_member(state.device, {dim3(job.tiles), kTileValues}, ReduceByBlockKernel<1>{job});
  }
}

}  // namespace lockstep
