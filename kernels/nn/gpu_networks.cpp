#include <fmt/format.h>

#include <algorithm>

#include "device/cuda_device.hpp"
#include "lockstep/core/error.hpp"
#include "nn/gpu_state.hpp"

namespace lockstep {

namespace {

std::vector<std::int32_t> owners_of(const GpuLayout& layout) {
  std::vector<std::int32_t> owners(layout.placements.size());
  std::ranges::transform(layout.placements, owners.begin(), &Placement::parameter);
  return owners;
}

std::shared_ptr<const SharedLayout> shared_layout(const CudaDevice& device,
                                                  std::span<const Shape> shapes,
                                                  std::optional<Widths> resident) {
  using Key = std::tuple<const cudaDeviceProp*, std::vector<Shape>, bool>;
  static std::mutex mutex;
  static std::map<Key, std::weak_ptr<const SharedLayout>> known;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<const SharedLayout>& place =
      known[{&device.properties(), {shapes.begin(), shapes.end()}, resident.has_value()}];
  std::shared_ptr<const SharedLayout> layout = place.lock();
  if (!layout) place = layout = std::make_shared<SharedLayout>(device, GpuLayout(shapes, resident));
  return layout;
}

void list_gradients(GpuState& state, std::span<const Shape> shapes, std::span<std::int64_t> sums,
                    const OptimiserCounts* counts) {
  const SharedLayout& layout = *state.layout;
  const std::vector<int> offsets = parameter_offsets(shapes);
  for (std::size_t n = 0; n < shapes.size(); ++n) {
    const PartialTiles tiles = layout.tiles[n];
    const int first = tiles.first * kTileValues;
    state.gradients.push_back({tiles, sums.subspan(offsets[n] + n, offsets[n + 1] - offsets[n] + 1),
                               layout.placements.data() + first, layout.owners.data() + first,
                               state.squares.data() + tiles.first, counts + n,
                               state.steps.data() + n});
  }
}

/// How many partials a wave has. One for each multiprocessor stays in the cache. But lanes so long
/// that they go one at a time would leave some idle in each wave, and do better in long waves
/// through memory.
int partials_in_wave(const CudaDevice& gpu, bool is_fused, Batch batch) {
  constexpr int kRoundsInALongWave = 16;
  const int units = gpu.properties().multiProcessorCount;
  return is_fused && 2 * partials_per_lane(batch) > units ? kRoundsInALongWave * units : units;
}

void check_outputs(std::span<const Shape> shapes) {
  for (const Shape& shape : shapes) {
    if (shape.outputs > kMostOutputs)
      throw InputError(fmt::format(
          "a network on a GPU has at most {} outputs, and this one has {}; use --device cpu",
          kMostOutputs, shape.outputs));
  }
}

}  // namespace

Gradients::Gradients(std::span<const Gradient> all, Range networks)
    : count(static_cast<int>(networks.size())) {
  for (int i = 0; i < count; ++i)
    most_tiles = std::max(most_tiles, (by_network.at(i) = all[networks.begin + i]).tiles.count);
}

SharedLayout::SharedLayout(const Device& sibling, const GpuLayout& layout)
    : stream(sibling.make_stream(1)),
      geometry(layout.geometry),
      packed_bytes(layout.packed_bytes),
      tiles(layout.tiles),
      first_patches(layout.first_patches),
      placements(*stream, layout.placements, "networks"),
      owners(*stream, owners_of(layout), "networks"),
      patches(*stream, layout.patches) {}

bool is_crowded(const GpuState& state) {
  const CudaDevice& gpu = cuda(state.device);
  return gpu.units() < gpu.properties().multiProcessorCount;
}

int lanes_in_wave(const GpuState& state, Batch batch) {
  return std::max(partials_in_wave(cuda(state.device), state.resident.has_value(), batch) /
                      std::max(partials_per_lane(batch), 1),
                  1);
}

GpuNetworks::GpuNetworks(const Backend& backend, std::span<const Shape> shapes, FeatureView table,
                         Batch largest, bool is_plain, std::span<std::int64_t> sums,
                         const OptimiserCounts* counts) {
  Device& device = *backend.device;
  const CudaDevice& gpu = cuda(device);
  check_outputs(shapes);
  const std::optional<Widths> resident =
      gpu.has_wgmma() && !is_plain ? resident_widths(shapes[0]) : std::nullopt;
  const std::shared_ptr<const SharedLayout> layout = shared_layout(gpu, shapes, resident);
  const GpuGeometry& geometry = layout->geometry;
  if (std::cmp_greater(slab_bytes(geometry), gpu.properties().sharedMemPerBlockOptin)) {
    throw InputError(fmt::format(
        "layers {} wide need {} KiB of shared memory, and this GPU has {} KiB; use fewer features, "
        "a lower --hidden or --device cpu",
        geometry.widest, slab_bytes(geometry) >> 10,
        gpu.properties().sharedMemPerBlockOptin >> 10));
  }
  // A batch with fewer rows than the largest may have more lanes in a wave.
  const std::size_t partials = std::min(
      largest.lanes * partials_per_lane(largest),
      std::max(partials_in_wave(gpu, resident.has_value(), largest), partials_per_lane(largest)));
  const std::size_t saved_rows =
      resident ? 0 : partials * std::min(slabs_per_lane(largest) * kSlabRows, kPartialRows);
  state_ = std::make_shared<GpuState>(GpuState{
      .device = device,
      .resident = resident,
      .is_alone = !backend.collective->is_shared(),
      .packed_weights = Buffer<std::byte>(device, layout->packed_bytes, "networks"),
      .saved_activations =
          Buffer<std::byte>(device, saved_rows * geometry.saved_tiles * kTile * 2, "activations"),
      .partials = Buffer<std::uint16_t>(device, partials * geometry.partial_values, "gradients"),
      .layout = layout,
      .squares = Buffer<float>(device, geometry.partial_values / kTileValues),
      .steps = Buffer<std::int64_t>(device, shapes.size()),
  });
  list_gradients(*state_, shapes, sums, counts);
  state_->view = {geometry, table, state_->packed_weights.data(), state_->saved_activations.data(),
                  reinterpret_cast<__nv_bfloat16*>(state_->partials.data())};
}

int GpuNetworks::members_that_fill(Batch batch) const {
  const int partials = std::max(batch.lanes * partials_per_lane(batch), 1);
  return std::max(cuda(state_->device).properties().multiProcessorCount / partials, 1);
}

const char* GpuNetworks::path() const { return state_->resident ? "fused" : "general"; }

// Members that share the device hide each other's all-reduces. Partials that pass the cache are
// better summed half at a time.
int GpuNetworks::chains(bool hides_all_reduce) const {
  const bool is_large = std::cmp_greater(state_->partials.span().size_bytes(),
                                         cuda(state_->device).properties().l2CacheSize / 2);
  return (state_->is_alone ? is_large : hides_all_reduce) && !is_crowded(*state_)
             ? static_cast<int>(state_->gradients.size())
             : 1;
}

}  // namespace lockstep
