// Where parameters, activations and gradients lie on a GPU. Widths are padded with zeros to tiles
// of 16 x 16, and a tile is stored as the tensor cores hold it: 8 values for each thread of a warp.
//
// image     the parameters as kernels read them: bf16 weights, float biases
// stash     the general path's activations and deltas, transposed, between its two kernels
// partials  the gradient of each tile of rows, in bf16, before the fold sums them as integers
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/core/shard.hpp"
#include "lockstep/nn/shape.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep {

inline constexpr int kTile = 16;
inline constexpr int kTileValues = kTile * kTile;
inline constexpr int kMaxNetworks = 2;
/// Rows of one lane whose gradient is summed in floats.
inline constexpr int kPartialRows = 256;
/// Rows that a block of the general kernels takes through a network.
inline constexpr int kSlabRows = 32;

struct GpuLayer {
  int in_tiles = 0;
  int out_tiles = 0;
  int weights = 0;  ///< Bytes into the image, as are the next two.
  int transposed = 0;
  int biases = 0;
  int stashed_input = 0;  ///< Tiles into a row of the stash.
  int stashed_delta = 0;
  int weight_partials = 0;  ///< Values into a partial.
  int bias_partials = 0;
};

struct GpuNetwork {
  std::array<GpuLayer, kMaxDepth + 1> layers{};
  int depth = 0;
  int fused_image = 0;  ///< Bytes into the image.
};

struct GpuGeometry {
  std::array<GpuNetwork, kMaxNetworks> networks{};
  int feature_chunks = 0;
  int widest = 0;         ///< Of all layers, padded.
  int widest_output = 0;  ///< Padded.
  int stash_tiles = 0;
  int partial_values = 0;
};

/// Where the forward and the backward pass find a parameter in the image, in bytes.
struct Placement {
  std::int32_t forward = 0;
  std::int32_t backward = 0;
  std::int32_t is_bias = 0;
};

/// The part of a weight gradient that one warp of the general path computes.
struct Patch {
  static constexpr int kOutTiles = 2;
  static constexpr int kInTiles = 4;

  int network = 0;
  int layer = 0;
  int out_tile = 0;
  int in_tile = 0;
};

/// The fused kernel's shape, and one network's image as it lies in shared memory: matrices
/// [out][in] in panels of 64 columns, with the 128-byte swizzle that wgmma reads.
namespace fused {
inline constexpr int kInputs = 64;
inline constexpr int kHidden = 128;
inline constexpr int kOutputs = 48;
inline constexpr int kPanelRowBytes = 128;
inline constexpr int kSecondWeights = 0;
inline constexpr int kLastWeights = kSecondWeights + kHidden * kHidden * 2;
inline constexpr int kFirstWeights = kLastWeights + kOutputs * kHidden * 2;
inline constexpr int kBiases = kFirstWeights + kHidden * kInputs * 2;
inline constexpr int kImageBytes = kBiases + (2 * kHidden + kOutputs) * 4;

constexpr int weights_of(int layer) {
  return std::array{kFirstWeights, kSecondWeights, kLastWeights}[layer];
}

bool serves(const Shape& shape);
}  // namespace fused

struct GpuLayout {
  GpuLayout(std::span<const Shape> shapes, bool fused);

  GpuGeometry geometry;
  int image_bytes = 0;
  std::vector<Placement> placements;  ///< By parameter.
  std::vector<std::int32_t> owners;   ///< The parameter of each value in a partial, or -1.
  std::vector<Patch> patches;
};

/// Some of a batch's lanes, whose partials are folded before the next ones are made, so that they
/// stay in the cache however large the batch is.
struct Wave : Batch {
  int first_lane = 0;
};

constexpr int partials_per_lane(Batch batch) { return divide_up(batch.rows, kPartialRows); }
constexpr int slabs_per_lane(Batch batch) { return divide_up(batch.rows, kSlabRows); }

}  // namespace lockstep
