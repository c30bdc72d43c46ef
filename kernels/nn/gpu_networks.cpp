#include <fmt/format.h>

#include <algorithm>

#include "device/cuda_device.hpp"
#include "lockstep/core/error.hpp"
#include "nn/gpu_state.hpp"

namespace lockstep {

int lanes_in_wave(Device& device, Batch batch) {
  return std::max(
      cuda(device).properties().multiProcessorCount / std::max(partials_per_lane(batch), 1), 1);
}

GpuNetworks::GpuNetworks(const Backend& backend, std::span<const Shape> shapes, FeatureView table,
                         Batch largest, bool is_plain, const OptimiserCounts* counts) {
  Device& device = *backend.device;
  const CudaDevice& gpu = cuda(device);
  const GpuLayout layout(shapes,
                         gpu.is_hopper() && !is_plain ? resident_widths(shapes[0]) : std::nullopt);
  const GpuGeometry& geometry = layout.geometry;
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
      layout.resident == kFusedWidths
          ? 0
          : partials * std::min(slabs_per_lane(largest) * kSlabRows, kPartialRows);
  state_ = std::make_shared<GpuState>(GpuState{
      .device = device,
      .resident = layout.resident,
      .is_alone = backend.world.size() == 1,
      .packed_weights = Buffer<std::byte>(device, layout.packed_bytes, "networks"),
      .saved_activations =
          Buffer<std::byte>(device, saved_rows * geometry.saved_tiles * kTile * 2, "activations"),
      .partials = Buffer<std::uint16_t>(device, partials * geometry.partial_values, "gradients"),
      .placements = Buffer(device, layout.placements, "networks"),
      .owners = Buffer(device, layout.owners, "networks"),
      .patches = Buffer(device, layout.patches),
      .squares = Buffer<float>(device, geometry.partial_values / kTileValues),
      .step = Buffer<std::int64_t>(device, 1),
  });
  state_->norm = {state_->owners.data(), state_->squares.data(), counts, state_->step.data()};
  state_->view = {geometry, table, state_->packed_weights.data(), state_->saved_activations.data(),
                  reinterpret_cast<__nv_bfloat16*>(state_->partials.data())};
}

int GpuNetworks::members_that_fill(Batch batch) const {
  return std::max(lanes_in_wave(state_->device, batch) / batch.lanes, 1);
}

const char* GpuNetworks::path() const {
  return state_->resident == kFusedWidths ? "fused" : "general";
}

}  // namespace lockstep
