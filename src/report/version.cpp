#include "lockstep/report/version.hpp"

#include <fmt/format.h>

#include "lockstep/cluster/collective.hpp"
#include "lockstep/core/build.hpp"
#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/device/gpu.hpp"

namespace lockstep {

std::string version_text() {
  std::string loaded = fmt::format("{}, {}", World::mpi_version(), Hdf5File::library_version());
  if constexpr (kCudaBuilt) loaded += fmt::format(", {}, {}", nccl_version(), cuda_versions());
  return fmt::format(
      "lockstep {} ({})\ncommit: {}\nGPU architectures: {}\nlibraries: {}\nbuilt with: {}",
      kVersion, kCudaBuilt ? "CUDA" : "CPU only", commit(), kCudaBuilt ? kGpuArchitectures : "none",
      loaded, kLibraries);
}

}  // namespace lockstep
