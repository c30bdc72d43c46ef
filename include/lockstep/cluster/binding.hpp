#pragma once

#include <span>
#include <string>
#include <vector>

#include "lockstep/cluster/world.hpp"

namespace lockstep {

/// The GPU that a rank would take.
struct GpuClaim {
  std::string host;
  std::string uuid;      ///< The GPU's UUID; empty where the rank sees no GPU.
  std::string why_none;  ///< Why the rank sees no GPU, if it sees none.
  std::string architecture = {};
};

struct GpuChoice {
  int ordinal = 0;               ///< The ordinal of this rank's GPU.
  std::vector<GpuClaim> claims;  ///< Every rank's claim, by rank.
};

/// Collective. Each rank takes a GPU by its place on its host, or none unless it `looks`.
GpuChoice choose_gpu(const World& world, bool looks);

enum class Binding { kCpu, kOwnGpus, kSharedGpus };

/// What all ranks use, given each one's claim and `--device auto` or `cuda`.
Binding decide_binding(std::span<const GpuClaim> claims, bool gpu_required, bool share_gpu);

/// Refuses GPUs that may round differently, for a learner whose bits depend on that.
void require_one_architecture(std::span<const GpuClaim> claims);

}  // namespace lockstep
