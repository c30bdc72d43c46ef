#pragma once

#include <span>
#include <string>
#include <vector>

#include "lockstep/cluster/world.hpp"

namespace lockstep {

/// The GPU that a rank would take.
struct GpuClaim {
  std::string host;
  std::string uuid;      ///< Empty where the rank sees none.
  std::string why_none;  ///< The reason for that.
  std::string architecture = {};
};

struct GpuChoice {
  int ordinal = 0;               ///< This rank's.
  std::vector<GpuClaim> claims;  ///< By rank.
};

/// Collective. Each rank takes a GPU by its place on its host, or none unless it `looks`.
GpuChoice choose_gpu(const World& world, bool looks);

enum class Binding { kCpu, kOwnGpus, kSharedGpus };

/// What all ranks use, given each one's claim and `--device auto` or `cuda`.
Binding decide_binding(std::span<const GpuClaim> claims, bool gpu_required, bool share_gpu);

/// Refuses GPUs that may round differently, for a learner whose bits depend on that.
void require_one_architecture(std::span<const GpuClaim> claims);

}  // namespace lockstep
