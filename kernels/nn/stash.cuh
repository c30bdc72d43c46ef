#pragma once

#include "nn/fragment.cuh"
#include "nn/gpu_state.hpp"

namespace lockstep {

/// This thread's part of a tile in the stash. Row tiles count through all the lanes of a wave.
LOCKSTEP_DEVICE Fragment& stashed(const GpuView& view, std::int64_t row_tile, int column_tile) {
  return reinterpret_cast<Fragment*>(
      view.stash)[(row_tile * view.geometry.stash_tiles + column_tile) * kWarp + thread_in_warp()];
}

}  // namespace lockstep
