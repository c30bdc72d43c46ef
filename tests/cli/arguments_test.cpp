#include "lockstep/cli/arguments.hpp"

#include <gmock/gmock.h>

#include "lockstep/config/settings.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

using testing::HasSubstr;

TrainSettings parse(const std::string& config, std::vector<std::string> words = {}) {
  const Scratch scratch;
  words.insert(words.end(), {"--config", scratch.write("run.ini", config)});
  TrainSettings settings;
  parse_arguments(words, setting_table(settings), true);
  return settings;
}

TEST(Arguments, FlagsOverrideTheFile) {
  const TrainSettings settings =
      parse("fee = 0.001\nseed = 4\nlong-only = true\n", {"--fee=0.002", "--barrier_exits"});
  EXPECT_EQ(settings.market.fee, 0.002);
  EXPECT_EQ(settings.learn.seed, 4);
  EXPECT_TRUE(settings.market.long_only);
  EXPECT_TRUE(settings.market.barrier_exits);
  EXPECT_FALSE(parse("long-only = yes\n", {"--long-only=false"}).market.long_only);
}

TEST(Arguments, AFileMayBeTypedAsPeopleTypeThem) {
  const TrainSettings settings = parse(
      "\xEF\xBB\xBF; mine\r\n[run]\r\n\r\n  ALGO = PPO  # for now\r\nLearning_Rate=1e-3\r\n"
      "data = \"my bars.h5\"\r\nenvs = 1e3\r\nlong-only = True");
  EXPECT_EQ(settings.algo, "ppo");
  EXPECT_EQ(settings.learn.network.learning_rate, 0.001);
  EXPECT_EQ(settings.data, "my bars.h5");
  EXPECT_EQ(settings.learn.agent.envs, 1000);
  EXPECT_TRUE(settings.market.long_only);
}

TEST(Arguments, RefusalsNameTheLineOrFlag) {
  const auto refusal = [](const std::string& config, const std::vector<std::string>& words = {}) {
    return refusal_of([&] { parse(config, words); });
  };
  EXPECT_THAT(refusal("\nfee: 0.1\n"), HasSubstr("line 2: \"fee: 0.1\" is not `key = value`"));
  EXPECT_THAT(refusal("fee = 0,001\n"), HasSubstr("line 1: --fee must be a number"));
  EXPECT_THAT(refusal("fee = 0\nfee = 0.01\n"), HasSubstr("line 2: fee is set twice"));
  EXPECT_THAT(refusal("", {"--envs", "1.5"}), HasSubstr("--envs must be a whole number"));
  EXPECT_THAT(refusal("", {"--fee", "-1"}), HasSubstr("--fee must be"));
  EXPECT_THAT(refusal("", {"--device", "tpu"}), HasSubstr("auto or cpu or cuda"));
  EXPECT_THAT(refusal("", {"--iter", "3"}), HasSubstr("unknown flag \"--iter\""));
}

}  // namespace
}  // namespace lockstep
