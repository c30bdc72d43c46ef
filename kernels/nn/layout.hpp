// Where parameters, activations and gradients lie on a GPU. Widths are padded with zeros to tiles
// of 16 x 16, and a tile is stored as the tensor cores hold it: 8 values for each thread of a warp.
//
// packed weights      the parameters as kernels read them: bf16 weights, float biases
// saved activations   the general path's activations and deltas, transposed, between its kernels
// partials            the gradient of each tile of rows, in bf16, to be summed as integers
#pragma once

#include <array>
#include <cstdint>
#include <optional>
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
  int weights = 0;  ///< Bytes into the packed weights, as are the next two.
  int transposed = 0;
  int biases = 0;
  int saved_input = 0;  ///< Tiles into a row of the saved activations.
  int saved_delta = 0;
  int weight_partials = 0;  ///< Values into a partial.
  int bias_partials = 0;
};

/// Where a network lies in a partial, in tiles.
struct PartialTiles {
  int first = 0;
  int weights = 0;  ///< The number of tiles of weights, which come before the biases.
  int count = 0;
};

struct GpuNetwork {
  std::array<GpuLayer, kMaxDepth + 1> layers{};
  int depth = 0;
  int resident_weights = 0;  ///< Bytes into the packed weights.
};

struct GpuGeometry {
  std::array<GpuNetwork, kMaxNetworks> networks{};
  int feature_chunks = 0;
  int widest = 0;         ///< The padded width of the widest layer.
  int widest_output = 0;  ///< The padded width of the widest output layer.
  int saved_tiles = 0;
  int partial_values = 0;
};

/// Whose gradient a value of a partial is, and the one or two places in the packed weights that
/// hold that parameter, in bytes.
struct alignas(16) Placement {
  std::int32_t parameter = -1;  ///< The parameter's index within its network; -1 for padding.
  std::int32_t first = 0;
  std::int32_t second = 0;
  std::int32_t is_bias = 0;
};

/// Tables by a partial's values lie [tile][value of a thread][thread], for a warp to read in one
/// piece.
constexpr int table_index(int value) {
  return value / kTileValues * kTileValues + value % 8 * (kTileValues / 8) +
         value % kTileValues / 8;
}

/// The part of a weight gradient that one block of the general path computes.
struct Patch {
  static constexpr int kTiles = 8;  ///< A patch's side, in tiles.

  int network = 0;
  int layer = 0;
  int out_tile = 0;
  int in_tile = 0;
};

/// A block's shared memory on Hopper, less 1 KiB for a member's arguments.
inline constexpr int kMostBytes = 226 << 10;
inline constexpr int kMostOutputs = 48;
inline constexpr int kPanelColumns = 64;
inline constexpr int kPanelRowBytes = 2 * kPanelColumns;

/// What a network of two hidden layers is padded to, so as to be resident in Hopper's shared
/// memory. Its packed weights there are matrices [out][in] in panels of 64 columns, with the
/// 128-byte swizzle that wgmma reads. The biases follow them.
struct Widths {
  int inputs = 0;
  int hidden = 0;

  [[nodiscard]] constexpr int inputs_of(int layer) const { return layer == 0 ? inputs : hidden; }
  [[nodiscard]] constexpr int outputs_of(int layer) const {
    return layer == 2 ? kMostOutputs : hidden;
  }
  [[nodiscard]] constexpr int weight_byte(int layer, int out, int in) const {
    const int columns_before = layer == 0 ? 0 : inputs + (layer - 1) * hidden;
    return 2 * columns_before * hidden + (in / 64 * outputs_of(layer) + out) * kPanelRowBytes +
           (in % 64 / 8 ^ out % 8) * 16 + in % 8 * 2;
  }
  [[nodiscard]] constexpr int bias_byte(int layer, int out) const {
    return weight_byte(2, 0, hidden) + 4 * (layer * hidden + out);
  }
  [[nodiscard]] constexpr int bytes() const { return bias_byte(2, kMostOutputs); }
  /// Whether two such networks fit in a multiprocessor, as a paired forward task needs.
  [[nodiscard]] constexpr bool fits_twice() const {
    return 2 * round_up(bytes(), 1024) <= kMostBytes;
  }
  constexpr bool operator==(const Widths&) const = default;
};

/// The widths that the fused kernels are built for, the smallest first.
inline constexpr std::array kResidentWidths{Widths{64, 64}, Widths{64, 128}, Widths{128, 128},
                                            Widths{192, 128}, Widths{128, 256}};

/// The widths that a shape is padded to. None where the shape is too large.
std::optional<Widths> resident_widths(const Shape& shape);

struct GpuLayout {
  GpuLayout(std::span<const Shape> shapes, std::optional<Widths> widths);

  std::optional<Widths> resident;
  GpuGeometry geometry;
  int packed_bytes = 0;
  std::vector<PartialTiles> tiles;    ///< By network.
  std::vector<Placement> placements;  ///< By `table_index`.
  std::vector<Patch> patches;
  /// Each network's first patch, and last the number of patches.
  std::vector<int> first_patches{0};
};

/// Some of a batch's lanes, whose partials are summed before the next ones are made, so that
/// their memory does not grow with the batch. It may be of some of the networks alone.
struct Wave : Batch {
  int first_lane = 0;
  int first_network = 0;
  int networks = 1;
};

constexpr int partials_per_lane(Batch batch) { return divide_up(batch.rows, kPartialRows); }
constexpr int slabs_per_lane(Batch batch) { return divide_up(batch.rows, kSlabRows); }
/// The row tiles that one lane takes in the saved activations.
constexpr int tiles_per_lane(Batch batch) { return slabs_per_lane(batch) * (kSlabRows / kTile); }

}  // namespace lockstep
