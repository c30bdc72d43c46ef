// GPUs, as far as code built without CUDA's headers sees them. kernels/device defines these.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/device/device.hpp"

namespace lockstep {

struct VisibleGpus {
  std::vector<std::string> uuids;  ///< By ordinal.
  std::string why_none;
  std::vector<std::string> architectures = {};  ///< By ordinal, as sm_90.
};

VisibleGpus visible_gpus();
/// Of the runtime, and of the driver.
std::string cuda_versions();
std::unique_ptr<Device> make_gpu_device(int ordinal, int threads);

}  // namespace lockstep
