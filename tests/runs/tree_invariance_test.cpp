// Trees have one fingerprint wherever and however they are grown.
#include <gmock/gmock.h>

#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"
#include "support/tables.hpp"

namespace lockstep {
namespace {

using testing::HasSubstr;

class TreeInvariance : public OnEachPath {
 protected:
  /// The fingerprint, and all that the run reports.
  std::string train(int ranks, const std::string& flags, const std::string& mode = "--overwrite") {
    log = program
              .must(
                  "train --algo gbdt --data data.h5 --out run --iterations 6 --depth 4 --subsample "
                  "0.8 "
                  "--colsample-bytree 0.9 --colsample-bylevel 0.7 " +
                      learner + path_flags() + " " + mode + " " + flags,
                  ranks)
              .err;
    return program.fingerprint("run") + program.text("run", "/test") +
           read_text(program / "run/metrics.jsonl");
  }

  /// `cap` leaves room for the histograms and the rows' state, and for a part of the bins.
  void expect_the_same_in_pages(const std::string& expected, const std::string& cap) {
    if (on_gpu()) {
      EXPECT_EQ(train(1, "--max-gpu-memory " + cap), expected);
      EXPECT_THAT(log, HasSubstr("pages from pinned host memory"));
    }
    EXPECT_EQ(
        train(1, "--max-gpu-memory " + cap + " --max-host-memory " + (on_gpu() ? "100K" : cap)),
        expected);
    EXPECT_THAT(log, HasSubstr("pages from a cache file"));
  }

  Executable program;
  std::string learner;
  std::string log;
};
LOCKSTEP_ON_PATHS(TreeInvariance, "cpu", "general");

TEST_P(TreeInvariance, OfADenseTable) {
  MadeTable table = mixed_table(40'000, 45, 0.1);
  for (int row = 0; row < table.rows(); ++row)
    table.weights.push_back(static_cast<float>(row % 5) / 3);
  table.write(program / "data.h5");
  learner = "--objective multi:softprob --categorical 0,1";
  const std::string expected = train(1, "--device cpu --threads 1");
  EXPECT_EQ(train(1, "--threads 3 --shared-memory 0"), expected);
  EXPECT_EQ(train(2, "--shared-memory 64 --split-search replicated"), expected);
  EXPECT_EQ(train(3, "--split-search sharded"), expected);
  EXPECT_NE(train(4, "--stop-after 2"), expected);
  EXPECT_EQ(train(3, "--device cpu", "--resume"), expected);
  expect_the_same_in_pages(expected, "6M");
  EXPECT_NE(train(1, "--seed 2"), expected);
}

TEST_P(TreeInvariance, OfASparseTable) {
  MadeTable table = mixed_table(40'000, 60, 0.85);
  for (float& label : table.labels) label = std::min(label, 1.F);
  table.write(program / "data.h5");
  learner = "--objective binary:logistic --categorical 0,1 --max-bin 32";
  const std::string expected = train(1, "--device cpu");
  EXPECT_THAT(log, HasSubstr("sparse bins in memory"));
  EXPECT_EQ(train(4, "--split-search sharded --shared-memory 8"), expected);
  expect_the_same_in_pages(expected, "1900K");
}

TEST_P(TreeInvariance, OfBars) {
  Market market = ragged_market();
  write_dataset(program / "data.h5", market, 1);
  learner = "--label barrier --barrier-volatility 2 --holding-limit 9 --smoothing 0.5";
  const std::string expected = train(1, "--device cpu");
  train(2, "--device cpu --stop-after 3");
  EXPECT_EQ(train(3, "", "--resume"), expected);
  const std::string fingerprint = program.fingerprint("run");
  const std::string validation = program.text("run", "/validation");
  const std::vector<Bar> other = random_series("A", 900, 9).bars;
  std::copy(other.begin() + 720, other.end(), market.series[0].bars.begin() + 720);
  write_dataset(program / "data.h5", market, 1);
  EXPECT_NE(train(1, ""), expected);
  EXPECT_EQ(program.fingerprint("run"), fingerprint);
  EXPECT_EQ(program.text("run", "/validation"), validation);
}

TEST_P(TreeInvariance, OfMoreRanksThanRows) {
  MadeTable{1, {1, 2, 3, 4, 5}, {1, 5, 2, 4, 3}}.write(program / "data.h5");
  learner = "--validation-fraction 0 --test-fraction 0.4";
  EXPECT_EQ(train(4, ""), train(1, "--device cpu"));
}

}  // namespace
}  // namespace lockstep
