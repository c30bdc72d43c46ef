#pragma once

#include <string>
#include <vector>

#include "lockstep/cluster/backend.hpp"

namespace lockstep {

struct DoctorSettings {
  BackendSettings backend;
  Bytes max_size{std::size_t{64} << 20};
  int corrupt_rank = -1;
  bool json = false;
};

/// What `doctor` found. It is the same on every rank.
struct Diagnosis {
  struct Rank {
    std::string host;
    std::string device;
    std::string uuid;
    std::string memory;
    std::string libraries;
  };

  struct Timing {
    std::size_t bytes = 0;
    double microseconds = 0;
    double bus_gigabytes_per_second = 0;
  };

  std::vector<Rank> ranks;
  std::string collectives;
  std::vector<std::string> types;
  std::vector<std::string> entries;
  std::size_t checks = 0;
  std::vector<Timing> timings;  ///< The time of an all-reduce, for each size.
  std::vector<std::string> faults;
};

/// Checks the cluster. `libraries` gives the versions of libraries that this module does not use.
Diagnosis diagnose(const World& world, const DoctorSettings& settings,
                   const std::string& libraries);

}  // namespace lockstep
