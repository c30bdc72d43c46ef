#include "lockstep/device/host.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "support/scratch.hpp"

namespace lockstep {
namespace {

class Cgroups : public testing::Test {
 protected:
  void set(const std::string& file, const std::string& text) {
    std::filesystem::create_directories((scratch_ / file).parent_path());
    scratch_.write(file, text + "\n");
  }
  CgroupLimits limits_of(const std::string& list) {
    return CgroupLimits::read(scratch_.write("list", list), scratch_ / "");
  }

 private:
  Scratch scratch_;
};

TEST_F(Cgroups, TheTightestOfAGroupAndItsParentsHolds) {
  set("slurm/job/memory.max", "2000000");
  set("slurm/job/cpu.max", "max 100000");
  set("slurm/job/step/memory.max", "max");
  set("slurm/job/step/cpu.max", "250000 100000");
  set("slurm/other/memory.max", "1");
  const CgroupLimits limits = limits_of("0::/slurm/job/step/task\n");
  EXPECT_EQ(limits.bytes, 2e6);
  EXPECT_EQ(limits.cores, 2.5);
  EXPECT_TRUE(std::isinf(limits_of("0::/\n").bytes));
}

TEST_F(Cgroups, VersionOneHasAFolderForEachController) {
  set("memory/memory.limit_in_bytes", "9223372036854771712");
  set("memory/job/memory.limit_in_bytes", "4096");
  set("cpu,cpuacct/cpu.cfs_quota_us", "-1");
  set("cpu,cpuacct/cpu.cfs_period_us", "100000");
  set("cpu,cpuacct/job/cpu.cfs_quota_us", "150000");
  set("cpu,cpuacct/job/cpu.cfs_period_us", "50000");
  const CgroupLimits limits = limits_of("5:memory:/job\n3:cpu,cpuacct:/job\n");
  EXPECT_EQ(limits.bytes, 4096);
  EXPECT_EQ(limits.cores, 3);
}

TEST(Host, RanksShareTheCoresThatTheyHaveBetweenThem) {
  EXPECT_EQ(available_threads(4, 4), 1);
  EXPECT_EQ(available_threads(1, 2), std::min(available_threads(), 2));
}

}  // namespace
}  // namespace lockstep
