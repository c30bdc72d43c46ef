// A member's bits do not depend on its neighbours, nor on how the members are dealt out.

#include <gtest/gtest.h>

#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace lockstep {
namespace {

class StudyInvariance : public OnEachPath {
 protected:
  StudyInvariance() { write_dataset(program / "data.h5", ragged_market(), 1); }

  std::string run(const std::string& command, const std::string& flags, int ranks = 1) {
    program.must(command +
                     " --data data.h5 --out run --overwrite --iterations 4 --validate-every 2 " +
                     learner + path_flags() + " " + flags,
                 ranks);
    return program.fingerprint("run") + read_text(program / "run/equity.csv") +
           read_text(program / "run/metrics.jsonl");
  }

  /// The trials are in the order of the sweeps, and the last has `last_trial` as its settings.
  void expect_bits_of_lone_models(const std::string& sweeps, int trials,
                                  const std::string& last_trial) {
    const std::string study = "walk-forward --folds 2 --seeds 2 " + sweeps;
    const std::string in_turn = run(study, "--at-once 1");
    EXPECT_EQ(program.text("run", "/kernels"), GetParam());
    EXPECT_TRUE(run(study, "--threads 3") == in_turn);
    EXPECT_TRUE(run(study, "--at-once 5 --distribute members", 2) == in_turn);
    EXPECT_TRUE(run(study, "--at-once 3 --distribute lanes", 2) == in_turn);

    EXPECT_TRUE(run(study, "--team-size 2", 3) == in_turn);

    run("train --seeds 2 " + sweeps, "--at-once 16");
    const std::string member =
        program.fingerprint("run/members/fold01-trial0" + std::to_string(trials) + "-seed02");
    run("train --seed 2", last_trial);
    EXPECT_EQ(member, program.fingerprint("run"));
  }

  Executable program;
  std::string learner =
      "--lanes 3 --envs 9 --steps 45 --episode-length 40 --validation-stretch 70 ";
};
LOCKSTEP_ON_EACH_PATH(StudyInvariance);

TEST_P(StudyInvariance, OfPpoOverTrialsOfSeveralShapes) {
  learner += "--algo ppo --epochs 2 --minibatches 2";
  expect_bits_of_lone_models("--sweep hidden=128,40,100 --sweep clip=0.1,0.3", 6,
                             "--hidden 100 --clip 0.3");
}

TEST_P(StudyInvariance, OfShapedDqnWhoseTrialsEndAtDifferentTimes) {
  learner +=
      "--algo dqn --replay 1200 --batch 90 --updates 3 --n-step 3 --priority 0.6 --curiosity 0.1";
  expect_bits_of_lone_models("--sweep iterations=2,4 --sweep gamma=0.9,0.5", 4, "--gamma 0.5");
}

using GpuStudyInvariance = StudyInvariance;
LOCKSTEP_ON_PATHS(GpuStudyInvariance, "general", "fused");

TEST_P(GpuStudyInvariance, OfLongMinibatchesAndWideNetworks) {
  for (const std::string shape :
       {"--lanes 20 --envs 20", "--steps 200", "--hidden 200", "--hidden 512 --depth 3"}) {
    learner =
        "--algo ppo --lanes 2 --envs 8 --steps 40 --epochs 1 --minibatches 1 --seeds 9 " + shape;
    EXPECT_TRUE(run("train", "--at-once 9") == run("train", "--at-once 1")) << shape;
  }
}

// Each rank has rows enough for the actor and the critic to go apart.
TEST_P(GpuStudyInvariance, OfNetworksThatHideTheirAllReduces) {
  learner = "--algo ppo --lanes 5 --envs 1000 --steps 100 --epochs 2 --minibatches 2 --hidden 40";
  const std::string alone = run("train", "");
  EXPECT_TRUE(run("train", "", 2) == alone);
  EXPECT_TRUE(run("train", "", 3) == alone);
  EXPECT_EQ(program.text("run", "/job/all_reduces/3/count"), "4");
}

using TreeStudyInvariance = StudyInvariance;
LOCKSTEP_ON_PATHS(TreeStudyInvariance, "cpu", "general");

TEST_P(TreeStudyInvariance, OfTrialsThatShareTheirBins) {
  learner = "--algo gbdt --min-child-weight 5";
  const std::string study = "train --seeds 2 --sweep horizon=1,2 --sweep colsample-bytree=1,0.3";
  const std::string in_turn = run(study, "--at-once 1");
  EXPECT_TRUE(run(study, "--at-once 4 --distribute lanes", 2) == in_turn);
  EXPECT_TRUE(run(study, "--at-once 8") == in_turn);
  const std::string member = program.fingerprint("run/members/fold01-trial04-seed02");
  run("train", "--seed 2 --horizon 2 --colsample-bytree 0.3");
  EXPECT_EQ(member, program.fingerprint("run"));
}

}  // namespace
}  // namespace lockstep
