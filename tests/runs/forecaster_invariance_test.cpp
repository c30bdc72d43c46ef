// Ridge, the network, the blend and the allocator each have one fingerprint, however they are
// carried out.
#include <gmock/gmock.h>

#include "lockstep/features/dataset_writer.hpp"
#include "lockstep/market/synth.hpp"
#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace lockstep {
namespace {

class ForecasterInvariance : public OnEachPath {
 protected:
  ForecasterInvariance() { write_dataset(program / "data.h5", ragged_market(), 1); }

  /// The fingerprint, and all that the run reports.
  std::string train(int ranks, const std::string& flags, const std::string& mode = "--overwrite") {
    program.must(
        "train --data data.h5 --out run " + learner + path_flags() + " " + mode + " " + flags,
        ranks);
    return program.fingerprint("run") + program.text("run", "/test") +
           read_text(program / "run/metrics.jsonl");
  }

  void expect_one_result_when_resumed() {
    const std::string expected = train(1, "--threads 1");
    EXPECT_EQ(train(2, "--threads 3"), expected);
    EXPECT_NE(train(3, "--stop-after 3"), expected);
    EXPECT_EQ(train(2, "", "--resume"), expected);
    EXPECT_NE(train(1, "--seed 2"), expected);
  }

  void expect_one_study() {
    const std::string study = "--folds 2 --seeds 2 --refit ";
    const std::string in_turn = train(1, study + "--at-once 1");
    EXPECT_TRUE(train(1, study + "--at-once 4") == in_turn);
    EXPECT_TRUE(train(2, study + "--distribute members") == in_turn);
    EXPECT_TRUE(train(2, study + "--distribute lanes") == in_turn);
  }

  Executable program;
  std::string learner;
};
LOCKSTEP_ON_EACH_PATH(ForecasterInvariance);

TEST_P(ForecasterInvariance, OfRidge) {
  learner = "--algo ridge --portfolio top --top 1";
  const std::string expected = train(1, "--device cpu --threads 1");
  EXPECT_EQ(train(1, "--threads 3"), expected);
  EXPECT_EQ(train(3, ""), expected);
  EXPECT_EQ(train(2, "--iterations 5", "--resume"), expected);
}

TEST_P(ForecasterInvariance, OfANetwork) {
  learner = "--algo mlp --lanes 5 --batch 150 --updates 3 --hidden 24 --iterations 8";
  expect_one_result_when_resumed();
  expect_one_study();
}

TEST_P(ForecasterInvariance, OfAnAllocator) {
  write_dataset(program / "data.h5",
                synthesise({.bars = 400, .edge = 3, .kind = "factors", .symbols = 20}), 1);
  learner =
      "--algo allocator --lanes 5 --episodes 10 --episode-length 12 --updates 3 --hidden 24 "
      "--depth 2 --iterations 8 --neutral groups";
  expect_one_result_when_resumed();
  expect_one_study();
}

TEST_P(ForecasterInvariance, OfABlend) {
  learner =
      "--algo blend --lanes 5 --batch 150 --updates 3 --hidden 24 --iterations 9 --mlp.iterations "
      "5 --gbdt.early-stopping-window 2";
  expect_one_result_when_resumed();
  expect_one_study();
}

}  // namespace
}  // namespace lockstep
