#pragma once

#include "nn/fragment.cuh"
#include "nn/gpu_state.hpp"

namespace lockstep {

/// This thread's part of a tile in the saved activations. Row tiles count through all the lanes of
/// a wave.
LOCKSTEP_DEVICE Fragment& saved_tile(const GpuView& view, std::int64_t row_tile, int column_tile) {
  return reinterpret_cast<Fragment*>(
      view.saved_activations)[(row_tile * view.geometry.saved_tiles + column_tile) * kWarp +
                              thread_in_warp()];
}

}  // namespace lockstep
