// The fingerprint depends on data, configuration and seed alone.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace lockstep {
namespace {

class Invariance : public OnEachPath {
 protected:
  Invariance() { write_dataset(program / "data.h5", ragged_market(), 1); }

  /// Seven lanes share out unevenly among 2, 3 and 4 ranks. Episodes end inside rollouts.
  std::string train(const std::string& out, int ranks, const std::string& flags = "") {
    program.must(
        "train --data data.h5 --lanes 7 --envs 21 --steps 45 --episode-length 40 --iterations 5 "
        "--validate-every 2 --barrier-exits --barrier-volatility 3 " +
            learner + " --out " + out + path_flags() + " " + flags,
        ranks);
    return program.fingerprint(out);
  }

  /// All that a run reports, but for the job that ran it.
  std::string results(const std::string& out) {
    return program.text(out, "/test") + program.text(out, "/validation") +
           program.text(out, "/buy_and_hold") + read_text(program / out / "metrics.jsonl");
  }

  void expect_one_fingerprint();

  Executable program;
  std::string learner = "--algo ppo --epochs 2 --minibatches 2";
};
LOCKSTEP_ON_EACH_PATH(Invariance);

void Invariance::expect_one_fingerprint() {
  const std::string alone = train("alone", 1, "--threads 1");
  EXPECT_EQ(program.text("alone", "/kernels"), GetParam());
  EXPECT_EQ(train("threads", 1, "--threads 5 --checkpoint-every 1"), alone);
  for (const int ranks : {2, 3, 4}) {
    const std::string out = "ranks" + std::to_string(ranks);
    EXPECT_EQ(train(out, ranks, "--threads " + std::to_string(5 - ranks)), alone) << ranks;
    EXPECT_EQ(results(out), results("alone")) << ranks;
  }
  EXPECT_NE(train("resumed", 4, "--stop-after 3"), alone);
  EXPECT_EQ(program.number("resumed", "/iteration"), 3);
  EXPECT_EQ(train("resumed", 3, "--resume"), alone);
  EXPECT_EQ(results("resumed"), results("alone"));
  EXPECT_NE(train("other_seed", 1, "--seed 2"), alone);
}

TEST_P(Invariance, OfPpo) { expect_one_fingerprint(); }

TEST_P(Invariance, OfDqnWithPrioritiesAndShaping) {
  // The rings fill in the third iteration, and the target network moves in every other.
  learner =
      "--algo dqn --replay 2100 --batch 140 --updates 3 --n-step 3 --priority 0.6 --target-every 2 "
      "--target-rate 0.5 --barrier-bonus 0.1 --diversity 0.1 --curiosity 0.1";
  expect_one_fingerprint();
}

TEST_P(Invariance, OfShapedPpoInAnotherShape) {
  learner += " --hidden 40 --depth 3 --barrier-bonus 0.1 --diversity 0.1 --curiosity 0.1";
  train("resumed", 2, "--stop-after 2");
  EXPECT_EQ(train("resumed", 1, "--resume"), train("alone", 1));
}

using HopperInvariance = Invariance;
LOCKSTEP_ON_PATHS(HopperInvariance, "fused");

// Two networks of 200 do not fit in shared memory together, so DQN's forward steps take slabs.
TEST_P(HopperInvariance, OfFusedAndGeneralKernels) {
  for (const std::string algo :
       {"ppo --minibatches 2", "dqn --replay 2100 --batch 140 --updates 3"}) {
    for (const std::string hidden : {"50", "100", "200"}) {
      learner = "--overwrite --diversity 0.1 --hidden " + hidden + " --algo " + algo;
      EXPECT_EQ(train("fused", 1), train("general", 1, "--kernels general")) << learner;
    }
  }
}

TEST_P(HopperInvariance, OfAResumeOnTheOtherKernels) {
  learner += " --hidden 64";
  train("resumed", 1, "--stop-after 2 --kernels general");
  EXPECT_EQ(train("resumed", 1, "--resume"), train("alone", 1));
}

TEST_P(Invariance, OfResultsUnderShapingWhileTheActionsAreTheSame) {
  const auto first_metrics = [&](const std::string& out) {
    return nlohmann::json::parse(read_text(program / out / "metrics.jsonl"));
  };
  for (const std::string algo : {"ppo", "dqn"}) {
    learner = "--overwrite --stop-after 1 --algo " + algo +
              (algo == "dqn" ? " --replay 2100 --batch 140 --updates 3" : "");
    const std::string plain = train("plain", 1);
    for (const std::string term : {"barrier-bonus", "diversity", "curiosity"}) {
      EXPECT_NE(train("shaped", 1, "--" + term + " 0.1"), plain) << algo << term;
      EXPECT_EQ(first_metrics("shaped")["reward"], first_metrics("plain")["reward"]);
    }
    train("plain", 1, "--learning-rate 0");
    train("shaped", 1, "--learning-rate 0 --barrier-bonus 1 --diversity 1 --curiosity 1");
    EXPECT_EQ(program.text("shaped", "/test"), program.text("plain", "/test"));
    EXPECT_GT(program.number("plain", "/test/trades"), 0);
  }
}

TEST_P(Invariance, OfTheTestBars) {
  const std::string original = train("original", 1);
  Market market = ragged_market();
  const auto replace_from = [&](int row) {
    const std::vector<Bar> other = random_series("A", 900, 9).bars;
    std::copy(other.begin() + row, other.end(), market.series[0].bars.begin() + row);
    write_dataset(program / "data.h5", market, 1);
  };
  replace_from(720);
  EXPECT_EQ(train("other_test", 1), original);
  EXPECT_EQ(program.text("other_test", "/validation"), program.text("original", "/validation"));
  EXPECT_NE(program.text("other_test", "/test"), program.text("original", "/test"));
  replace_from(539);
  EXPECT_NE(train("other_training", 1), original);
}

}  // namespace
}  // namespace lockstep
