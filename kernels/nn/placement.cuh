#pragma once

#include "nn/fragment.cuh"
#include "nn/layout.hpp"

namespace lockstep {

/// Writes a parameter into the packed weights.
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

}  // namespace lockstep
