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

}  // namespace

SharedLayout::SharedLayout(const Device& sibling, const GpuLayout& layout)
    : stream(sibling.make_stream(1)),
      geometry(layout.geometry),
      packed_bytes(layout.packed_bytes),
      placements(*stream, layout.placements, "networks"),
      owners(*stream, owners_of(layout), "networks"),
      patches(*stream, layout.patches) {}

bool is_crowded(const GpuState& state) {
  const CudaDevice& gpu = cuda(state.device);
  return gpu.units() < gpu.properties().multiProcessorCount;
}

int lanes_in_wave(Device& device, Batch batch) {
  return std::max(
      cuda(device).properties().multiProcessorCount / std::max(partials_per_lane(batch), 1), 1);
}

GpuNetworks::GpuNetworks(const Backend& backend, std::span<const Shape> shapes, FeatureView table,
                         Batch largest, bool is_plain, const OptimiserCounts* counts) {
  Device& device = *backend.device;
  const CudaDevice& gpu = cuda(device);
  for (const Shape& shape : shapes) {
    if (shape.outputs > kMostOutputs)
      throw InputError(fmt::format(
          "a network on a GPU has at most {} outputs, and this one has {}; use --device cpu",
          kMostOutputs, shape.outputs));
  }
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
  const std::size_t partials =
      std::min(largest.lanes * partials_per_lane(largest),
               std::max(gpu.properties().multiProcessorCount, partials_per_lane(largest)));
  const std::size_t saved_rows =
      resident ? 0 : partials * std::min(slabs_per_lane(largest) * kSlabRows, kPartialRows);
  state_ = std::make_shared<GpuState>(GpuState{
      .device = device,
      .resident = resident,
      .is_alone = backend.world.size() == 1,
      .packed_weights = Buffer<std::byte>(device, layout->packed_bytes, "networks"),
      .saved_activations =
          Buffer<std::byte>(device, saved_rows * geometry.saved_tiles * kTile * 2, "activations"),
      .partials = Buffer<std::uint16_t>(device, partials * geometry.partial_values, "gradients"),
      .layout = layout,
      .squares = Buffer<float>(device, geometry.partial_values / kTileValues),
      .step = Buffer<std::int64_t>(device, 1),
  });
  state_->norm = {layout->owners.data(), state_->squares.data(), counts, state_->step.data()};
  state_->view = {geometry, table, state_->packed_weights.data(), state_->saved_activations.data(),
                  reinterpret_cast<__nv_bfloat16*>(state_->partials.data())};
}

int GpuNetworks::members_that_fill(Batch batch) const {
  return std::max(lanes_in_wave(state_->device, batch) / batch.lanes, 1);
}

const char* GpuNetworks::path() const { return state_->resident ? "fused" : "general"; }

}  // namespace lockstep
