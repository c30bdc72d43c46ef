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

/// The same on every rank.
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
  std::vector<Timing> timings;  ///< Of an all-reduce.
  std::vector<std::string> faults;
};

/// `libraries` names the versions of those that this module does not use.
Diagnosis diagnose(const World& world, const DoctorSettings& settings,
                   const std::string& libraries);

}  // namespace lockstep
