// Sums the partials of one tile, as integers.
#pragma once

#include "nn/norm.cuh"

namespace lockstep {

/// Tiles that a thread loads together, once or twice over.
inline constexpr int kLoadsInFlight = 8;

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

/// The partials of one wave.
struct Partials {
  const Fragment* partials;
  int count;
  int tiles;  ///< The number of tiles in each partial.

  Partials(const GpuState& state, Wave wave)
      : partials(reinterpret_cast<const Fragment*>(state.view.partials)),
        count(wave.lanes * partials_per_lane(wave)),
        tiles(state.view.geometry.partial_values / kTileValues) {}

  /// Sums one tile over every `step`th partial from `partial` on.
  template <int kBatches>
  LOCKSTEP_DEVICE TileSums sum_tile(const Gradient& own, int tile, int partial, int step) const {
    const std::int64_t stride = tiles * kWarp;
    const Fragment* values = partials + (own.tiles.first + tile) * kWarp + thread_in_warp();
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
        if (tile < own.tiles.weights)
          discard(values - thread_in_warp() + (partial + i * step) * stride, step * stride);
    }
    for (; partial < count; partial += 2 * step) {
      const Fragment two[] = {values[partial * stride], partial + step < count
                                                            ? values[(partial + step) * stride]
                                                            : Fragment{}};
      sum.add(two);
    }
    if (!sum.fits) atomic_add(own.sums.back(), 1);
    return sum;
  }
};

}  // namespace lockstep
