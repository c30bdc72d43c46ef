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
  int threads = 0;  ///< 0: the rank's share of its host.
  bool share_gpu = false;
  double timeout = World::kUsualTimeout;
  Bytes max_gpu_memory;
  Bytes max_host_memory;
  std::string cache_dir;
};

/// This rank's device, and its link to the others'. All ranks have the same kind.
struct Backend {
  const World& world;
  std::unique_ptr<Device> device;
  std::unique_ptr<Collective> collective;
  std::string why_no_gpu;      ///< Set where `auto` fell to the CPU.
  std::size_t host_limit = 0;  ///< What this rank may keep in host memory.
  std::filesystem::path cache_dir;
};

Backend open_backend(const World& world, const BackendSettings& settings);

}  // namespace lockstep
