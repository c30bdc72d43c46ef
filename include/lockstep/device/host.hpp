// What this process may use of its host. A scheduler or a container may allow less than there is.
#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>

namespace lockstep {

/// The tightest limits of a process's control groups, in version 1 or 2.
struct CgroupLimits {
  double bytes = std::numeric_limits<double>::infinity();
  double cores = std::numeric_limits<double>::infinity();

  /// Reads the limits from the process's list of its groups and the folder of their mounts.
  static CgroupLimits read(const std::filesystem::path& list, const std::filesystem::path& mounts);
};

/// The bytes of memory that the job has on this host.
std::size_t host_bytes();

/// The cores that this process may run on, and at most its share of the `shared_cores` that the
/// host's ranks have between them.
int available_threads(int ranks_on_host = 1, int shared_cores = std::numeric_limits<int>::max());

}  // namespace lockstep
