#pragma once

#include <span>
#include <string>

namespace lockstep {

/// The GPU that a rank would take.
struct GpuClaim {
  std::string host;
  std::string uuid;      ///< Empty where the rank sees none.
  std::string why_none;  ///< The reason for that.
};

enum class Binding { kCpu, kOwnGpus, kSharedGpus };

/// What all ranks use, given each one's claim and `--device auto` or `cuda`.
Binding decide_binding(std::span<const GpuClaim> claims, bool gpu_required, bool share_gpu);

}  // namespace lockstep
