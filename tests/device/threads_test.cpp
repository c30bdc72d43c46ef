#include "lockstep/device/threads.hpp"

#include <gtest/gtest.h>

#include <latch>
#include <thread>
#include <vector>

namespace lockstep {
namespace {

TEST(Threads, EachItemIsDoneOnceWhetherHelpersSpinOrSleep) {
  std::vector<int> done(37);
  for (int round = 0; round < 3000; ++round) {
    if (round % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    parallel_blocks(2 + round % 5, std::ssize(done), [&](int, Range own) {
      parallel_items(3, own.size(), [&](std::int64_t i) { ++done[own.begin + i]; });
    });
  }
  EXPECT_EQ(done, std::vector(37, 3000));
}

TEST(Threads, BlocksRunSideBySide) {
  std::latch all_begun(4);
  parallel_blocks(4, 4, [&](int, Range) { all_begun.arrive_and_wait(); });
  EXPECT_TRUE(all_begun.try_wait());
}

}  // namespace
}  // namespace lockstep
