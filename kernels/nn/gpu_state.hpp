#pragma once

#include <cuda_bf16.h>

#include "lockstep/nn/gpu_networks.hpp"
#include "nn/layout.hpp"

namespace lockstep {

inline constexpr int kMostPartialsForAWarp = 32;

/// What the network kernels see. layout.hpp says what each buffer holds.
struct GpuView {
  GpuGeometry geometry;
  FeatureView table;
  const std::byte* packed_weights = nullptr;
  std::byte* saved_activations = nullptr;
  __nv_bfloat16* partials = nullptr;
};

/// One network's gradient, and what a step of its optimiser needs from a pass over all of that.
struct Gradient {
  PartialTiles tiles;
  std::span<std::int64_t> sums;  ///< The gradient's integer sums, as AdamW takes them.
  // The tables below begin at the network's first tile.
  const Placement* placements = nullptr;
  const std::int32_t* owners = nullptr;  ///< The parameter of each Placement.
  float* squares = nullptr;              ///< The sum of the squares of `sums`, by tile.
  const OptimiserCounts* counts = nullptr;
  /// The coming step's number. It is copied here, since the kernel that reads it also counts the
  /// step.
  std::int64_t* step = nullptr;
};

/// The gradients of one launch, by the grid's second index.
struct Gradients {
  Gradients(std::span<const Gradient> all, Range networks);

  std::array<Gradient, kMaxNetworks> by_network;
  int count;
  int most_tiles = 0;
};

/// A layout with its tables on the device. All members of a shape read the same, which spares the
/// cache.
struct SharedLayout {
  SharedLayout(const Device& sibling, const GpuLayout& layout);

  /// The layout's own stream, since any member may be the last to let go.
  std::unique_ptr<Device> stream;
  GpuGeometry geometry;
  int packed_bytes;
  std::vector<PartialTiles> tiles;
  std::vector<int> first_patches;
  Buffer<Placement> placements;
  Buffer<std::int32_t> owners;
  Buffer<Patch> patches;
};

struct GpuState {
  Device& device;
  std::optional<Widths> resident;
  bool is_alone = false;  ///< No other rank adds to the gradients' sums.
  Buffer<std::byte> packed_weights;
  Buffer<std::byte> saved_activations;
  Buffer<std::uint16_t> partials;
  std::shared_ptr<const SharedLayout> layout;
  Buffer<float> squares;
  Buffer<std::int64_t> steps;
  GpuView view;
  std::vector<Gradient> gradients;  ///< By network.
  /// The wave whose partials wait for `update_whole`, from a gradient until its step.
  std::optional<Wave> unsummed;
};

/// Bytes in a row of a slab, padded so that eight rows fall in different banks.
constexpr int slab_row_bytes(const GpuGeometry& geometry) { return 2 * geometry.widest + 16; }
constexpr int slab_output_stride(const GpuGeometry& geometry) { return geometry.widest_output + 8; }
constexpr int slab_bytes(const GpuGeometry& geometry) {
  return kSlabRows * (2 * slab_row_bytes(geometry) + 4 * slab_output_stride(geometry));
}

/// Whether members share the device, so that a kernel does better with fewer and longer blocks.
bool is_crowded(const GpuState& state);

/// Whether a batch's partials are left for `update_whole`.
bool updates_whole(const GpuState& state, Batch batch);
/// Sums a wave's partials, and makes the optimiser's step.
void update_whole(GpuState& state, Wave wave, std::span<const AdamW> steps);

int lanes_in_wave(const GpuState& state, Batch batch);
/// Turns the saved activations into partials.
void multiply_saved(GpuState& state, Wave wave);
/// Adds the partials to the gradients' sums. A batch's first wave starts from 0.
void reduce_partials(GpuState& state, Wave wave);

}  // namespace lockstep
