// Default settings, on the default generated market. bench/learning.py runs more seeds.
#include <gtest/gtest.h>

#include "support/paths.hpp"
#include "support/program.hpp"

namespace lockstep {
namespace {

class Learning : public OnEachPath {
 protected:
  /// The CPU stops early to keep the suite short. That changes no schedule.
  void train(const std::string& flags) {
    program.must("train --algo ppo --data data.h5 --out run --overwrite " + flags + path_flags() +
                 (on_gpu() ? "" : " --stop-after 10"));
  }

  Program program;
};
LOCKSTEP_ON_EACH_PATH(Learning);

TEST_P(Learning, FindsMostOfAnEdge) {
  program.must("synth -o data.h5");
  for (const std::string seed : {"1", "2", "3"}) {
    train("--seed " + seed);
    EXPECT_GT(program.number("run", "/test/log_return"),
              0.7 * program.number("run", "/reference/log_return"));
  }
}

TEST_P(Learning, FindsNothingWhereThereIsNoEdge) {
  program.must("synth -o data.h5 --edge 0");
  train("--fee 0 --spread 0 --borrow-rate 0");
  // By chance, a Sharpe ratio over 2.28 years has a deviation of 0.66.
  EXPECT_LT(std::abs(program.number("run", "/test/sharpe")), 3 * 0.66);
  EXPECT_GT(program.number("run", "/test/trades"), 0);
}

}  // namespace
}  // namespace lockstep
