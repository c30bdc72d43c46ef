#include "lockstep/cluster/binding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lockstep/core/build.hpp"
#include "lockstep/device/gpu.hpp"

namespace lockstep {

GpuChoice choose_gpu(const World& world, bool looks) {
  VisibleGpus gpus{{}, looks ? "this build has no CUDA" : ""};
  if constexpr (kCudaBuilt) {
    if (looks) gpus = visible_gpus();
  }
  // A scheduler may show each rank only its own GPU, so equal ordinals prove nothing: UUIDs do.
  GpuChoice choice{world.local_rank() % std::max(1, static_cast<int>(gpus.uuids.size()))};
  const std::vector<std::string> hosts = world.all_gather(World::host());
  const std::vector<std::string> uuids =
      world.all_gather(gpus.uuids.empty() ? "" : gpus.uuids[choice.ordinal]);
  const std::vector<std::string> reasons = world.all_gather(gpus.why_none);
  const std::vector<std::string> architectures =
      world.all_gather(gpus.uuids.empty() ? "" : gpus.architectures[choice.ordinal]);
  for (int rank = 0; rank < world.size(); ++rank)
    choice.claims.push_back({hosts[rank], uuids[rank], reasons[rank], architectures[rank]});
  return choice;
}

Binding decide_binding(std::span<const GpuClaim> claims, bool gpu_required, bool share_gpu) {
  const auto lacks_gpu = [](const GpuClaim& claim) { return claim.uuid.empty(); };
  if (!gpu_required && std::ranges::all_of(claims, lacks_gpu)) return Binding::kCpu;

  Binding binding = Binding::kOwnGpus;
  std::map<std::string, std::size_t> owners;
  for (std::size_t rank = 0; rank < claims.size(); ++rank) {
    const GpuClaim& claim = claims[rank];
    if (lacks_gpu(claim)) {
      throw InputError(
          fmt::format("--device {}: rank {} on {} has no GPU ({}); --device cpu trains without one",
                      gpu_required ? "cuda" : "auto", rank, claim.host, claim.why_none));
    }
    const auto [owner, is_first] = owners.emplace(claim.uuid, rank);
    if (is_first) continue;
    if (!share_gpu) {
      throw InputError(
          fmt::format("more ranks than GPUs on {}: ranks {} and {} would bind the same one; start "
                      "fewer ranks, or pass --device cpu, or --share-gpu for a test",
                      claim.host, owner->second, rank));
    }
    binding = Binding::kSharedGpus;
  }
  return binding;
}

void require_one_architecture(std::span<const GpuClaim> claims) {
  for (std::size_t rank = 1; rank < claims.size(); ++rank) {
    const GpuClaim& claim = claims[rank];
    if (claim.architecture != claims[0].architecture)
      throw InputError(fmt::format(
          "rank 0 on {} has a GPU of {}, and rank {} on {} one of {}, so a network's bits would "
          "depend "
          "on "
          "which rank does what; ask the scheduler for one kind, or hide the other by "
          "CUDA_VISIBLE_DEVICES",
          claims[0].host, claims[0].architecture, rank, claim.host, claim.architecture));
  }
}

}  // namespace lockstep
