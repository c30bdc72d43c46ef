#include <gmock/gmock.h>

#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/device/host.hpp"
#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class Train : public testing::Test {
 protected:
  Train() {
    write_dataset(program / "data.h5", ragged_market(), 1);
    program.write("small.ini",
                  "algo = ppo\ndata = data.h5\ndevice = cpu\nlanes = 2\nenvs = 4\nsteps = 16\n"
                  "hidden = 8\niterations = 6\nvalidate-every = 2\n");
  }

  Result train(const std::string& flags, int ranks = 1) {
    return program.run("train --config small.ini " + flags, ranks);
  }

  /// Bad input gives status 2 and one message.
  static void expect_refusal(const Result& result, const std::string& cause) {
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(result.err.find("lockstep: "), result.err.rfind("lockstep: ")) << result.err;
  }

  Executable program;
};

TEST_F(Train, ScoresTheModelThatValidationChose) {
  const Result result = train("--out run --learning-rate 0.05 --validate-every 1");
  EXPECT_THAT(result.out, HasSubstr("buy-and-hold"));
  EXPECT_THAT(result.out, HasSubstr("Costs: fees 2 bp"));
  EXPECT_THAT(result.err, HasSubstr("cpu kernels"));
  EXPECT_THAT(result.err, Not(HasSubstr("\r")));
  std::vector<double> scores;
  std::istringstream metrics(read_text(program / "run/metrics.jsonl"));
  for (std::string line; std::getline(metrics, line);) {
    scores.push_back(std::stod(line.substr(line.find("log_return") + 12)));
  }
  ASSERT_EQ(scores.size(), 6);
  const auto best = std::ranges::max_element(scores);
  ASSERT_NE(*best, scores.back());
  EXPECT_EQ(program.number("run", "/chosen_iteration"), best - scores.begin() + 1);
  EXPECT_EQ(program.number("run", "/validation/log_return"), *best);
}

TEST_F(Train, RefusesAReplayThatIsTooSmallOrTooLarge) {
  expect_refusal(train("--out run --algo dqn --replay 500 --batch 512"),
                 "--replay 500 is too small: it must hold a batch of 512");
  expect_refusal(train("--out run --algo dqn --replay 60 --batch 2"), "a rollout of 64");
  expect_refusal(train("--out run --algo dqn --batch 33"), "a multiple of --lanes 2");
  if (host_bytes() < 200e9)
    expect_refusal(train("--out run --algo dqn --replay 2e9"), "--replay 2000000000 does not fit");
  EXPECT_FALSE(fs::exists(program / "run"));
}

TEST_F(Train, RefusesASettingThatItsLearnerLacks) {
  expect_refusal(train("--out run --algo dqn --minibatches 2"),
                 "dqn has no setting --minibatches; it is for ppo");
  EXPECT_EQ(train("--out run --algo dqn --updates 1").status, 0);
  EXPECT_THAT(read_text(program / "run/config.ini"), Not(HasSubstr("minibatches")));
}

TEST_F(Train, DrawsABarWhenAsked) {
  EXPECT_THAT(train("--out run --progress bar").err, HasSubstr("\r[################] 6/6"));
}

TEST_F(Train, TheStoredConfigurationRepeatsTheRun) {
  train("--out run --seed 5 --fee 0.00013 --long-only");
  program.must("train --config run/config.ini --out again");
  EXPECT_EQ(program.fingerprint("again"), program.fingerprint("run"));
}

TEST_F(Train, WithoutATestWindowReportsNoTestScore) {
  EXPECT_THAT(train("--out run --test-fraction 0").out, HasSubstr("No test score"));
  EXPECT_EQ(program.text("run", "/test"), "null");
}

TEST_F(Train, ResumeStartsAfreshAndLeavesAFinishedRunAsItIs) {
  train("--out plain");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_EQ(train("--out run --resume").status, 0);
    EXPECT_EQ(program.fingerprint("run"), program.fingerprint("plain"));
    EXPECT_EQ(program.text("run", "/test"), program.text("plain", "/test"));
  }
}

TEST_F(Train, ResumeDropsWhatWasLoggedAfterTheCheckpoint) {
  train("--out plain");
  train("--out run --checkpoint-every 3");
  fs::remove(program / "run/checkpoints/000006.h5");
  fs::remove(program / "run/summary.json");
  EXPECT_EQ(program.number("run", "/iteration"), 3);
  program.must("train --out run --resume");
  EXPECT_EQ(program.fingerprint("run"), program.fingerprint("plain"));
  EXPECT_EQ(read_text(program / "run/metrics.jsonl"), read_text(program / "plain/metrics.jsonl"));
}

TEST_F(Train, MoreIterationsOnResumeKeepTheSchedule) {
  train("--out late");
  train("--out late --resume --iterations 9");
  train("--out early --stop-after 1");
  train("--out early --resume --iterations 9");
  train("--out longer --iterations 9");
  EXPECT_EQ(program.number("late", "/iteration"), 9);
  EXPECT_EQ(program.fingerprint("early"), program.fingerprint("late"));
  EXPECT_NE(program.fingerprint("longer"), program.fingerprint("late"));
}

TEST_F(Train, ResumeRefusesOtherSettingsOrData) {
  train("--out run --stop-after 2");
  expect_refusal(train("--out run --resume --fee 0.001"), "--fee: the run has 0.0002, not 0.001");
  Market market = ragged_market();
  market.series[2].bars[100].volume += 1;
  write_dataset(program / "data.h5", market, 1);
  expect_refusal(train("--out run --resume"), "cannot change the data");
  EXPECT_EQ(program.number("run", "/iteration"), 2);
}

TEST_F(Train, NeverOverwritesUnasked) {
  train("--out run");
  const std::string first = program.fingerprint("run");
  expect_refusal(train("--out run --seed 2", 2), "a run is already there");
  expect_refusal(train("--out run --overwrite --minibatches 2 --envs 3"), "--envs 3");
  EXPECT_EQ(program.fingerprint("run"), first);
  train("--out run --seed 2 --overwrite --iterations 2");
  EXPECT_EQ(program.number("run", "/iteration"), 2);
  EXPECT_FALSE(fs::exists(program / "run/checkpoints/000006.h5"));
  program.write("notes/config.ini", "mine");
  expect_refusal(train("--out notes --overwrite"), "is not a run");
  expect_refusal(program.run("synth -o notes/config.ini"), "is no data set");
}

TEST_F(Train, RefusesBadInputOnceAndLeavesNothing) {
  program.write("empty.h5", "");
  program.write("cut.h5", read_text(program / "data.h5").substr(0, 100'000));
  program.write("typo.ini", "# rates\nlearning_rte = 1\n");
  program.must("synth -o short.h5 --bars 100");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--data absent.h5", "absent.h5: No such file"},
      {"--data empty.h5", "empty.h5: the file is empty"},
      {"--data cut.h5", "cut.h5: the file is cut off"},
      {"--data small.ini", "small.ini: not an HDF5 file"},
      {"--data short.h5", "short.h5: too few bars"},
      {"--config typo.ini",
       "typo.ini, line 2: unknown setting \"learning-rte\"; did you mean learning-rate?"},
      {"--iteratoins 3", "did you mean --iterations?"},
      {"--gamma 1.5", "--gamma must be a number from 0 to 1"},
      {"--lanes 1", "more ranks than lanes"}};
  for (const auto& [flags, cause] : cases) {
    expect_refusal(train("--out run " + flags, 2), cause);
    EXPECT_FALSE(fs::exists(program / "run")) << flags;
  }
}

TEST_F(Train, RefusesMoreRanksThanGpus) {
  const Result result = train("--out run --device cuda --lanes 64 --envs 64", has_gpu() ? 9 : 2);
  expect_refusal(result, has_gpu() ? "more ranks than GPUs" : "--device cuda: rank 0");
}

TEST_F(Train, AFaultInOneRanksRowsEndsThemAll) {
  {
    Hdf5File file = Hdf5File::create(program / "nan.h5", "nan.h5");
    std::vector<float> features(2000, 1);
    features[2 * 590 + 1] = std::nanf("");
    file.declare<float>("features", {1000, 2});
    file.write_at("features", 0, features);
    file.declare<double>("targets", {1000, 4});
    file.write_at("targets", 0, std::vector<double>(4000, 1));
  }
  // Rank 0 never reads that row.
  expect_refusal(train("--out run --data nan.h5 --bars-per-year 252 --episode-length 20", 2),
                 "nan.h5: /features row 590, column 1 is NaN (rank 1 on ");
}

TEST_F(Train, DivergenceStopsAllRanksAndSparesTheCheckpoint) {
  const Result result = train(
      "--out run --learning-rate 0.1 --weight-decay 60 --minibatches 2 --epochs 1 "
      "--checkpoint-every 1",
      2);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("training diverged"));
  EXPECT_THAT(result.err, testing::Not(HasSubstr("(rank 0")));
  EXPECT_LT(program.number("run", "/iteration"), 6);
}

TEST_F(Train, RunsOnRealBars) {
  const fs::path bars = LOCKSTEP_SOURCE_DIR "/../shared/data/series/btcusd_1h.csv";
  if (!fs::exists(bars)) GTEST_SKIP() << bars << " is absent";
  program.must("import '" + bars.string() + "' -o data.h5");
  EXPECT_EQ(program.number("data.h5", "/bars"), 33'259);
  EXPECT_EQ(program.text("data.h5", "/last_time"), "2022-03-01T00:00:00Z");
  EXPECT_EQ(program.number("data.h5", "/first_close"), 8740.99);
  EXPECT_EQ(train("--out run", 2).status, 0);
  EXPECT_EQ(program.number("run", "/test/bars"), 6651);
}

}  // namespace
}  // namespace lockstep
