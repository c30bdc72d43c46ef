#include "lockstep/cluster/backend.hpp"

#include <vector>

#include "lockstep/cluster/binding.hpp"
#include "lockstep/core/build.hpp"
#include "lockstep/device/gpu.hpp"
#include "lockstep/device/host.hpp"

namespace lockstep {
namespace {

/// The collective of CPU ranks, and of a lone rank of either kind, which has nothing to exchange.
class HostCollective final : public Collective {
 public:
  explicit HostCollective(const World& world) : world_(world) {}
  [[nodiscard]] std::string name() const override { return world_.size() > 1 ? "MPI" : "none"; }
  [[nodiscard]] bool is_shared() const override { return world_.size() > 1; }

 private:
  void exchange(Device& /*device*/, std::span<std::int64_t> values) override { world_.sum(values); }
  const World& world_;
};

}  // namespace

Backend Backend::with_stream(int threads) const {
  return {world,
          device->make_stream(threads),
          collective->is_shared() ? collective : std::make_shared<HostCollective>(world),
          why_no_gpu,
          host_limit,
          cache_dir};
}

int host_threads(const World& world, const BackendSettings& settings) {
  return settings.threads > 0 ? settings.threads
                              : available_threads(world.local_size(), world.local_cores());
}

std::size_t host_limit(const World& world, const BackendSettings& settings) {
  return settings.max_host_memory.count > 0 ? settings.max_host_memory.count
                                            : host_bytes() / world.local_size();
}

Backend open_backend(const World& world, const World& team, const BackendSettings& settings,
                     bool takes_mixed_gpus) {
  World::set_timeout(settings.timeout);
  const int threads = host_threads(world, settings);
  Backend backend{team, make_cpu_device(threads), std::make_shared<HostCollective>(team), "",
                  host_limit(world, settings)};
  backend.cache_dir = settings.cache_dir;
  backend.device->set_limit(backend.host_limit);
  if (settings.device == "cpu") return backend;

  const auto [ordinal, claims] = choose_gpu(world, true);
  const Binding binding = decide_binding(claims, settings.device == "cuda", settings.share_gpu);
  if (!takes_mixed_gpus) require_one_architecture(claims);
  if (binding == Binding::kCpu) {
    backend.why_no_gpu = claims[world.rank()].why_none;
  } else if constexpr (kCudaBuilt) {
    backend.device = make_gpu_device(ordinal, threads);
    if (settings.max_gpu_memory.count > 0) backend.device->set_limit(settings.max_gpu_memory.count);
    world.in_team(team, [&] {
      if (team.size() > 1)
        backend.collective =
            make_nccl_collective(team, *backend.device, binding == Binding::kSharedGpus);
    });
    world.barrier();
  }
  return backend;
}

}  // namespace lockstep
