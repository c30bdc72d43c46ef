#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "lockstep/cluster/collective.hpp"
#include "lockstep/cluster/world.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/device/device.hpp"

namespace lockstep {

struct BackendSettings {
  std::string device = "auto";
  int threads = 0;  ///< Host threads for each rank; 0 for its share of the host.
  bool share_gpu = false;
  double timeout = World::kUsualTimeout;
  Bytes max_gpu_memory;
  Bytes max_host_memory;
  std::string cache_dir;
};

/// A stream of this rank's device, and its link to the ranks that it shares a model with. All ranks
/// have the same kind.
struct Backend {
  const World& world;
  std::unique_ptr<Device> device;
  std::shared_ptr<Collective> collective;
  std::string why_no_gpu;      ///< Why --device auto fell back to the CPU, if it did.
  std::size_t host_limit = 0;  ///< The bytes that this rank may keep in host memory.
  std::filesystem::path cache_dir;

  /// Sums `values`, which lie in device memory, over the world's ranks.
  void sum(std::span<std::int64_t> values) const { collective->sum(*device, values); }
  /// A copy of this backend with a new stream, for another thread.
  [[nodiscard]] Backend with_stream(int threads) const;
};

/// The threads that this rank may use: as the settings say, or else its share of its host.
int host_threads(const World& world, const BackendSettings& settings);
std::size_t host_limit(const World& world, const BackendSettings& settings);

/// Collective over `world`, whose ranks each bind a device. Models are shared by `team`, which is
/// all or a part of that world.
Backend open_backend(const World& world, const World& team, const BackendSettings& settings,
                     bool takes_mixed_gpus = false);

}  // namespace lockstep
