#include "lockstep/device/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <thread>

#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

/// The limit in one of a file's first two words. No file, "max" and -1 all mean no limit.
double limit_in(const std::filesystem::path& file, int place = 0) {
  std::array<std::string, 2> words;
  std::ifstream(file) >> words[0] >> words[1];
  const double limit = parse_real(words.at(place)).value_or(0);
  return limit > 0 ? limit : HUGE_VAL;
}

void tighten(CgroupLimits& limits, const std::filesystem::path& group) {
  limits.bytes =
      std::min({limits.bytes, limit_in(group / "memory.max"), limit_in(group / "memory.high"),
                limit_in(group / "memory.limit_in_bytes")});
  const double quota = std::min(limit_in(group / "cpu.max"), limit_in(group / "cpu.cfs_quota_us"));
  const double period =
      std::min(limit_in(group / "cpu.max", 1), limit_in(group / "cpu.cfs_period_us"));
  if (std::isfinite(period)) limits.cores = std::min(limits.cores, quota / period);
}

const CgroupLimits& own_limits() {
  static const CgroupLimits limits = CgroupLimits::read("/proc/self/cgroup", "/sys/fs/cgroup");
  return limits;
}

}  // namespace

CgroupLimits CgroupLimits::read(const std::filesystem::path& list,
                                const std::filesystem::path& mounts) {
  CgroupLimits limits;
  std::ifstream stream(list);
  // A line is NUMBER:CONTROLLERS:PATH, and version 2 names no controller.
  for (std::string number, controllers, path; std::getline(stream, number, ':') &&
                                              std::getline(stream, controllers, ':') &&
                                              std::getline(stream, path);) {
    std::filesystem::path group = mounts / controllers;
    tighten(limits, group);
    for (const std::filesystem::path& part : std::filesystem::path(path).relative_path())
      tighten(limits, group /= part);
  }
  return limits;
}

std::size_t host_bytes() {
  const auto physical = static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return static_cast<std::size_t>(std::min(physical, own_limits().bytes));
}

int available_threads(int ranks_on_host, int shared_cores) {
  int cores = static_cast<int>(std::min<double>(shared_cores, std::ceil(own_limits().cores))) /
              ranks_on_host;
  cpu_set_t allowed;
  const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  cores = std::min(cores, is_known ? CPU_COUNT(&allowed)
                                   : static_cast<int>(std::thread::hardware_concurrency()));
  return std::max(cores, 1);
}

}  // namespace lockstep
