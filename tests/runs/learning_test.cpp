// Default settings, on the default generated market. python3 bench learning runs more.
#include <gtest/gtest.h>

#include "support/paths.hpp"
#include "support/program.hpp"

namespace lockstep {
namespace {

class Learning : public OnEachPath {
 protected:
  /// On the CPU, agents stop early to keep the suite short. That changes no schedule.
  void train(const std::string& algo, const std::string& flags) {
    program.must("train --data data.h5 --out run --overwrite --algo " + algo + " " + flags +
                 path_flags() + (on_gpu() || algo == "gbdt" ? "" : " --stop-after 10"));
  }

  void expect_most_of_an_edge(const std::string& algo) {
    program.must("synth -o data.h5");
    for (const std::string seed : {"1", "2", "3"}) {
      train(algo, "--seed " + seed);
      EXPECT_GT(program.number("run", "/test/log_return"),
                0.7 * program.number("run", "/reference/log_return"));
    }
  }

  Executable program;
};
LOCKSTEP_ON_EACH_PATH(Learning);

TEST_P(Learning, PpoFindsMostOfAnEdge) { expect_most_of_an_edge("ppo"); }
TEST_P(Learning, DqnFindsMostOfAnEdge) { expect_most_of_an_edge("dqn"); }
TEST_P(Learning, TreesFindMostOfAnEdge) { expect_most_of_an_edge("gbdt"); }

TEST_P(Learning, FindsNothingWhereThereIsNoEdge) {
  program.must("synth -o data.h5 --edge 0");
  for (const std::string algo : {"ppo", "dqn", "gbdt"}) {
    train(algo, "--fee 0 --spread 0 --borrow-rate 0");
    // By chance, a Sharpe ratio over 2.28 years has a deviation of 0.66.
    EXPECT_LT(std::abs(program.number("run", "/test/sharpe")), 3 * 0.66) << algo;
    EXPECT_GT(program.number("run", "/test/trades"), 0) << algo;
  }
}

}  // namespace
}  // namespace lockstep
