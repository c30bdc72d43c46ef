#include "nn/layout.hpp"

#include <algorithm>
#include <utility>

#include "lockstep/nn/feature_table.hpp"

namespace lockstep {
namespace {

constexpr int kWeightsAlignment = 128;
constexpr int kValuesPerThread = 8;

int take(int& next, int amount) { return std::exchange(next, next + amount); }

/// An input's column once it is padded. The extras begin at the chunk after the features.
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

/// The index of output n and input k in a product's second operand.
int operand_index(int n, int k, int k_tiles) {
  return thread_values(n, k, k_tiles) + n % kTile / 8 * 4 + k % kTile / 8 * 2 + k % 2;
}

int accumulator_index(int row, int column, int column_tiles) {
  return thread_values(row, column, column_tiles) + column % kTile / 8 * 4 + row % kTile / 8 * 2 +
         column % 2;
}

/// The widest resident networks keep the slabs' forward weights too, for forward tasks of two that
/// do not fit.
bool has_slabs(const GpuLayout& layout) {
  return !layout.resident || !layout.resident->fits_twice();
}

GpuLayer reserve_layer(GpuLayout& layout, const Shape& shape, int index) {
  GpuGeometry& geometry = layout.geometry;
  GpuLayer layer{.in_tiles = divide_up(padded_inputs(shape, index), kTile),
                 .out_tiles = divide_up(shape.outputs_of(index), kTile)};
  const int weights = layer.in_tiles * layer.out_tiles * kTileValues;
  const int biases = layer.out_tiles * kTile;
  if (has_slabs(layout)) {
    layer.weights = take(layout.packed_bytes, 2 * weights);
    layer.transposed = take(layout.packed_bytes, layout.resident || index == 0 ? 0 : 2 * weights);
    layer.biases = take(layout.packed_bytes, round_up(4 * biases, kWeightsAlignment));
  }
  layer.saved_input = take(geometry.saved_tiles, layer.in_tiles);
  layer.saved_delta = take(geometry.saved_tiles, layer.out_tiles);
  layer.weight_partials = take(geometry.partial_values, weights);
  geometry.widest = std::max({geometry.widest, layer.in_tiles * kTile, biases});
  return layer;
}

/// Appends the layer's parameters, in their order in `Shape`.
void place_layer(GpuLayout& layout, const GpuNetwork& network, const Shape& shape, int index) {
  const GpuLayer& layer = network.layers[index];
  int parameter = shape.offset_of(index);
  const Widths widths = layout.resident.value_or(Widths{});
  const auto place = [&](int partial, Placement in_slabs, int in_resident) {
    if (layout.resident) in_slabs.second = network.resident_weights + in_resident;
    if (!has_slabs(layout)) in_slabs.first = in_slabs.second;
    in_slabs.parameter = parameter++;
    layout.placements[table_index(partial)] = in_slabs;
  };
  for (int input = 0; input < shape.inputs_of(index); ++input) {
    const int in = padded_input(shape, index, input);
    for (int out = 0; out < shape.outputs_of(index); ++out) {
      const int forward = layer.weights + 2 * operand_index(out, in, layer.in_tiles);
      const int backward = layer.transposed + 2 * operand_index(in, out, layer.out_tiles);
      place(layer.weight_partials + accumulator_index(out, in, layer.in_tiles),
            {.first = forward, .second = index == 0 ? forward : backward},
            widths.weight_byte(index, out, in));
    }
  }
  for (int out = 0; out < shape.outputs_of(index); ++out) {
    place(layer.bias_partials + out,
          {.first = layer.biases + 4 * out, .second = layer.biases + 4 * out, .is_bias = 1},
          widths.bias_byte(index, out));
  }
}

void add_patches(std::vector<Patch>& patches, int network, int index, const GpuLayer& layer) {
  for (int out = 0; out < layer.out_tiles; out += Patch::kTiles) {
    for (int in = 0; in < layer.in_tiles; in += Patch::kTiles) {
      patches.push_back({network, index, out, in});
    }
  }
}

}  // namespace

std::optional<Widths> resident_widths(const Shape& shape) {
  for (const Widths& widths : kResidentWidths) {
    if (shape.depth == 2 && padded_inputs(shape, 0) <= widths.inputs &&
        shape.hidden <= widths.hidden)
      return widths;
  }
  return std::nullopt;
}

GpuLayout::GpuLayout(std::span<const Shape> shapes, std::optional<Widths> widths)
    : resident(widths) {
  geometry.feature_chunks = divide_up(shapes[0].features, kChunkValues);
  for (int n = 0; n < std::ssize(shapes); ++n) {
    const Shape& shape = shapes[n];
    GpuNetwork& network = geometry.networks.at(n);
    network.depth = shape.depth;
    network.resident_weights =
        take(packed_bytes, widths ? round_up(widths->bytes(), kWeightsAlignment) : 0);
    geometry.widest_output = std::max(geometry.widest_output, round_up(shape.outputs, kTile));
    const int first = geometry.partial_values / kTileValues;
    for (int index = 0; index < shape.layers(); ++index)
      network.layers.at(index) = reserve_layer(*this, shape, index);
    const int weights = geometry.partial_values / kTileValues - first;
    for (int index = 0; index < shape.layers(); ++index) {
      GpuLayer& layer = network.layers[index];
      layer.bias_partials =
          take(geometry.partial_values, round_up(layer.out_tiles * kTile, kTileValues));
      placements.resize(geometry.partial_values);
      place_layer(*this, network, shape, index);
      add_patches(patches, n, index, layer);
    }
    tiles.push_back({first, weights, geometry.partial_values / kTileValues - first});
    first_patches.push_back(static_cast<int>(patches.size()));
  }
}

}  // namespace lockstep
