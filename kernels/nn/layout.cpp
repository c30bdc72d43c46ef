#include "nn/layout.hpp"

#include <algorithm>
#include <utility>

#include "lockstep/nn/feature_table.hpp"

namespace lockstep {
namespace {

constexpr int kImageAlignment = 128;
constexpr int kValuesPerThread = 8;

int take(int& next, int amount) { return std::exchange(next, next + amount); }

/// The extras begin at the chunk after the features.
int padded_input(const Shape& shape, int layer, int input) {
  if (layer > 0 || input < shape.features) return input;
  return round_up(shape.features, kChunkValues) + input - shape.features;
}

int padded_inputs(const Shape& shape, int layer) {
  return layer > 0 ? shape.hidden : round_up(shape.features, kChunkValues) + kChunkValues;
}

/// Where the tile and thread that hold (row, column) begin, in a matrix `tiles_across` wide.
int thread_values(int row, int column, int tiles_across) {
  const int tile = row / kTile * tiles_across + column / kTile;
  const int thread = row % 8 * 4 + column % 8 / 2;
  return tile * kTileValues + thread * kValuesPerThread;
}

/// In a product's second operand, which holds output n and input k.
int operand_index(int n, int k, int k_tiles) {
  return thread_values(n, k, k_tiles) + n % kTile / 8 * 4 + k % kTile / 8 * 2 + k % 2;
}

int accumulator_index(int row, int column, int column_tiles) {
  return thread_values(row, column, column_tiles) + column % kTile / 8 * 4 + row % kTile / 8 * 2 +
         column % 2;
}

int fused_weight_byte(int layer, int out, int in) {
  using namespace fused;
  const int panel_bytes = (layer == 2 ? kOutputs : kHidden) * kPanelRowBytes;
  const int chunk = (in % 64 / 8) ^ (out % 8);
  return weights_of(layer) + in / 64 * panel_bytes + out * kPanelRowBytes + chunk * 16 + in % 8 * 2;
}

GpuLayer reserve_layer(GpuLayout& layout, const Shape& shape, int index, bool is_fused) {
  GpuGeometry& geometry = layout.geometry;
  GpuLayer layer{.in_tiles = divide_up(padded_inputs(shape, index), kTile),
                 .out_tiles = divide_up(shape.outputs_of(index), kTile)};
  const int weights = layer.in_tiles * layer.out_tiles * kTileValues;
  const int biases = layer.out_tiles * kTile;
  layer.weights = take(layout.image_bytes, is_fused ? 0 : 2 * weights);
  layer.transposed = take(layout.image_bytes, is_fused || index == 0 ? 0 : 2 * weights);
  layer.biases = take(layout.image_bytes, is_fused ? 0 : round_up(4 * biases, kImageAlignment));
  layer.stashed_input = take(geometry.stash_tiles, layer.in_tiles);
  layer.stashed_delta = take(geometry.stash_tiles, layer.out_tiles);
  layer.weight_partials = take(geometry.partial_values, weights);
  layer.bias_partials = take(geometry.partial_values, round_up(biases, kTileValues));
  geometry.widest = std::max({geometry.widest, layer.in_tiles * kTile, biases});
  return layer;
}

/// Appends the layer's parameters, in their order in `Shape`.
void place_layer(GpuLayout& layout, const GpuNetwork& network, const Shape& shape, int index,
                 bool is_fused) {
  const GpuLayer& layer = network.layers[index];
  const auto place = [&](int partial, Placement placement) {
    layout.owners[partial] = static_cast<std::int32_t>(layout.placements.size());
    layout.placements.push_back(placement);
  };
  for (int input = 0; input < shape.inputs_of(index); ++input) {
    const int in = padded_input(shape, index, input);
    for (int out = 0; out < shape.outputs_of(index); ++out) {
      const int forward = is_fused ? network.fused_image + fused_weight_byte(index, out, in)
                                   : layer.weights + 2 * operand_index(out, in, layer.in_tiles);
      const int backward = is_fused || index == 0
                               ? forward
                               : layer.transposed + 2 * operand_index(in, out, layer.out_tiles);
      place(layer.weight_partials + accumulator_index(out, in, layer.in_tiles),
            {forward, backward, 0});
    }
  }
  const int biases =
      is_fused ? network.fused_image + fused::kBiases + 4 * index * fused::kHidden : layer.biases;
  for (int out = 0; out < shape.outputs_of(index); ++out) {
    place(layer.bias_partials + out, {biases + 4 * out, biases + 4 * out, 1});
  }
}

void add_patches(std::vector<Patch>& patches, int network, int index, const GpuLayer& layer) {
  for (int out = 0; out < layer.out_tiles; out += Patch::kOutTiles) {
    for (int in = 0; in < layer.in_tiles; in += Patch::kInTiles) {
      patches.push_back({network, index, out, in});
    }
  }
}

}  // namespace

bool fused::serves(const Shape& shape) {
  return padded_inputs(shape, 0) <= kInputs && shape.hidden == kHidden && shape.depth == 2 &&
         shape.outputs <= kOutputs;
}

GpuLayout::GpuLayout(std::span<const Shape> shapes, bool fused) {
  geometry.feature_chunks = divide_up(shapes[0].features, kChunkValues);
  for (int n = 0; n < std::ssize(shapes); ++n) {
    const Shape& shape = shapes[n];
    GpuNetwork& network = geometry.networks.at(n);
    network.depth = shape.depth;
    network.fused_image =
        take(image_bytes, fused ? round_up(fused::kImageBytes, kImageAlignment) : 0);
    geometry.widest_output = std::max(geometry.widest_output, round_up(shape.outputs, kTile));
    for (int index = 0; index < shape.layers(); ++index) {
      network.layers.at(index) = reserve_layer(*this, shape, index, fused);
      owners.resize(geometry.partial_values, -1);
      place_layer(*this, network, shape, index, fused);
      add_patches(patches, n, index, network.layers[index]);
    }
  }
}

}  // namespace lockstep
