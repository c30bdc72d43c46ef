#pragma once

#include <cuda_bf16.h>

#include "lockstep/nn/gpu_networks.hpp"
#include "nn/layout.hpp"

namespace lockstep {

/// What the network kernels see. layout.hpp says what each buffer holds.
struct GpuView {
  GpuGeometry geometry;
  FeatureView table;
  const std::byte* packed_weights = nullptr;
  std::byte* saved_activations = nullptr;
  __nv_bfloat16* partials = nullptr;
};

/// What a step of the optimiser needs from a pass over the whole gradient before it.
struct Norm {
  const std::int32_t* owners = nullptr;  ///< The parameter of each Placement.
  float* squares = nullptr;              ///< Of the gradient's sums, by tile of a partial.
  const OptimiserCounts* counts = nullptr;
  /// The coming step's number. It is copied here, since the kernel that reads it also counts the
  /// step.
  std::int64_t* step = nullptr;
};

/// A layout with its tables on the device. All members of a shape read the same, which spares the
/// cache.
struct SharedLayout {
  SharedLayout(const Device& sibling, const GpuLayout& layout);

  std::unique_ptr<Device> stream;  ///< Its own, since any member may be the last to let go.
  GpuGeometry geometry;
  int packed_bytes;
  Buffer<Placement> placements;
  Buffer<std::int32_t> owners;
  Buffer<Patch> patches;
};

struct GpuState {
  Device& device;
  std::optional<Widths> resident;
  bool is_alone = false;  ///< No other rank adds to its sums.
  Buffer<std::byte> packed_weights;
  Buffer<std::byte> saved_activations;
  Buffer<std::uint16_t> partials;
  std::shared_ptr<const SharedLayout> layout;
  Buffer<float> squares;
  Buffer<std::int64_t> step;
  GpuView view;
  Norm norm;
};

/// Each row of a slab is padded so that eight of them fall in different banks.
constexpr int slab_row_bytes(const GpuGeometry& geometry) { return 2 * geometry.widest + 16; }
constexpr int slab_output_stride(const GpuGeometry& geometry) { return geometry.widest_output + 8; }
constexpr int slab_bytes(const GpuGeometry& geometry) {
  return kSlabRows * (2 * slab_row_bytes(geometry) + 4 * slab_output_stride(geometry));
}

/// Members share the device, so that a kernel does better with fewer and longer blocks.
bool is_crowded(const GpuState& state);

/// As many as give each multiprocessor one partial.
int lanes_in_wave(Device& device, Batch batch);
/// Turns the saved activations into partials.
void multiply_saved(GpuState& state, Batch batch);
/// Sums the partials into `sums`, as AdamW takes them. A batch's first wave starts from 0.
void reduce_partials(GpuState& state, Wave wave, std::span<std::int64_t> sums);

}  // namespace lockstep
