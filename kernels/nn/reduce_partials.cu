#include "nn/norm.cuh"

namespace lockstep {
namespace {

constexpr int kReduceWarps = kTileValues / kWarp;
constexpr int kLoadsInFlight = 8;

/// Spares the L2 cache from writing back the kLoadsInFlight tiles that the warp has just read.
LOCKSTEP_DEVICE void discard(const Fragment* first, std::int64_t stride) {
  constexpr int kLineBytes = 128;
  static_assert(kLoadsInFlight * sizeof(Fragment) == kLineBytes, "a line for each thread");
  __syncwarp();
  const Fragment* line =
      first + fragment_row() * stride + thread_in_quad() * (kLineBytes / sizeof(Fragment));
  asm volatile("discard.global.L2 [%0], %1;" ::"l"(line), "n"(kLineBytes) : "memory");
}

/// A block sums one tile of values over all partials. Each is rounded to an integer first, so
/// neither the warps' shares nor the ranks' matter. A lone rank has the whole sum here, and so
/// saves the norm's own kernel.
struct ReducePartialsKernel {
  static constexpr int kThreads = kTileValues;
  static constexpr int kLeastBlocks = 0;

  const Fragment* partials;
  int count;
  int weight_tiles;
  Norm norm;
  std::span<std::int64_t> sums;
  bool adds;
  bool measures;

  LOCKSTEP_DEVICE void operator()() const {
    __shared__ std::int64_t by_warp[kReduceWarps][8][kWarp];
    const int thread = thread_in_warp();
    const int warp = warp_in_block();
    const std::int32_t owner = own_parameter(norm);
    const std::int64_t stride = gridDim.x * kWarp;
    const Fragment* values = partials + blockIdx.x * kWarp + thread;
    await_previous_kernel();

    std::int64_t own[8] = {};
    __nv_bfloat162 largest = as_pair(0);
    const auto add = [&](const Fragment& tile) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < 4; ++i) {
        largest = __hmax2_nan(largest, __habs2(as_pair(tile.block[i])));
        own[2 * i] += GradientUnits::quantise(low_half(tile.block[i]));
        own[2 * i + 1] += GradientUnits::quantise(high_half(tile.block[i]));
      }
    };
    int partial = warp;
    for (; partial + (kLoadsInFlight - 1) * kReduceWarps < count;
         partial += kLoadsInFlight * kReduceWarps) {
      Fragment tiles[kLoadsInFlight];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i)
        tiles[i] = values[(partial + i * kReduceWarps) * stride];
      LOCKSTEP_UNROLL
      for (const Fragment& tile : tiles) add(tile);
      // Tiles of biases are padded with zeros that nothing writes again.
      if (static_cast<int>(blockIdx.x) < weight_tiles)
        discard(values - thread + partial * stride, kReduceWarps * stride);
    }
#pragma unroll 2
    for (; partial < count; partial += kReduceWarps) add(Fragment(values[partial * stride]));
    if (!GradientUnits::fits(__low2float(largest)) || !GradientUnits::fits(__high2float(largest))) {
      atomic_add(sums.back(), 1);
    }

    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i) by_warp[warp][i][thread] = own[i];
    __syncthreads();
    std::int64_t total = adds && owner >= 0 ? sums[owner] : 0;
    LOCKSTEP_UNROLL
    for (const auto& part : by_warp) total += part[warp][thread];
    if (owner >= 0) sums[owner] = total;
    if (measures) measure(norm, owner >= 0 ? total : 0);
  }
};

}  // namespace

void reduce_partials(GpuState& state, Wave wave, std::span<std::int64_t> sums) {
  launch_member(state.device, {dim3(state.view.geometry.partial_values / kTileValues), kTileValues},
                ReducePartialsKernel{reinterpret_cast<const Fragment*>(state.view.partials),
                                     wave.lanes * partials_per_lane(wave),
                                     state.view.geometry.weight_values / kTileValues, state.norm,
                                     sums, wave.first_lane > 0, state.is_alone});
}

}  // namespace lockstep
