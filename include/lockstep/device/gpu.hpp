// GPUs, as far as code built without CUDA's headers sees them. kernels/device defines these.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/device/device.hpp"

namespace lockstep {

struct VisibleGpus {
  std::vector<std::string> uuids;  ///< Each GPU's UUID, by ordinal.
  std::string why_none;
  std::vector<std::string> architectures = {};  ///< Each GPU's architecture, as sm_90, by ordinal.
};

VisibleGpus visible_gpus();
/// The versions of the CUDA runtime and of the driver.
std::string cuda_versions();
std::unique_ptr<Device> make_gpu_device(int ordinal, int threads);

}  // namespace lockstep
