// The whole learner, on a market that value iteration solves.
#include <gmock/gmock.h>

#include <numeric>

#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/episode_data.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/market/order.hpp"
#include "lockstep/nn/shape.hpp"
#include "support/paths.hpp"
#include "support/reference_network.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

constexpr int kRows = 4000;
constexpr int kRegimes = 3;
constexpr double kDiscount = 0.7;
/// The feature shows the regime, which settles the next return. Regime 0 goes on to 1 or to 2 by
/// chance, 1 goes to 0, and 2 to 1.
constexpr std::array kReturns{0.01, -0.002, -0.02};

std::vector<int> write_regimes(const std::filesystem::path& path) {
  Dice dice(1);
  std::vector<int> regimes{0};
  std::vector<float> features;
  std::vector<double> targets;
  for (int row = 0; row < kRows; ++row) {
    const int regime = regimes.back();
    for (int column = 0; column < kRegimes; ++column) features.push_back(column == regime ? 1 : 0);
    targets.insert(targets.end(), {0, 0, 1, 1 + kReturns.at(regime)});
    regimes.push_back(regime == 0 ? 1 + dice.below(2) : regime - 1);
  }
  Hdf5File file = Hdf5File::create(path, path);
  file.declare<float>("features", {kRows, kRegimes});
  file.write_at("features", 0, features);
  file.declare<double>("targets", {kRows, 4});
  file.write_at("targets", 0, targets);
  regimes.pop_back();
  return regimes;
}

/// Without costs, any exposure is one order away, so a state's value depends on its regime alone.
struct Solution {
  explicit Solution(const std::vector<int>& regimes) {
    double mean = 0;
    double squares = 0;
    for (const int regime : regimes) {
      mean += std::log1p(kReturns.at(regime)) / kRows;
      squares += std::pow(std::log1p(kReturns.at(regime)), 2) / kRows;
    }
    scale = AgentSettings().reward_scale / std::sqrt(squares - mean * mean);
    for (int sweep = 0; sweep < 100; ++sweep) {
      for (int regime = 0; regime < kRegimes; ++regime) {
        double best = -1e9;
        for (int action = 0; action < kActions; ++action)
          best = std::max(best, q(regime, 0, action));
        values.at(regime) = best;
      }
    }
  }

  [[nodiscard]] double q(int regime, double exposure, int action) const {
    const Order order = order_of(action);
    const double held = exposure + (order.target - exposure) * order.thirds / 3;
    const double next = regime == 0 ? (values[1] + values[2]) / 2 : values.at(regime - 1);
    return scale * std::log1p(held * kReturns.at(regime)) + kDiscount * next;
  }

  double scale = 0;
  std::array<double, kRegimes> values{};
};

class DqnLearner : public OnEachPath {};
LOCKSTEP_ON_EACH_PATH(DqnLearner);

TEST_P(DqnLearner, AgreesWithValueIteration) {
  constexpr int kIterations = 40;
  const Scratch scratch;
  const Solution solution(write_regimes(scratch / "data.h5"));
  const Backend backend = open_path();
  LearnSettings settings{
      .agent = {.lanes = 2, .envs = 32, .steps = 50, .gamma = kDiscount},
      .network = network_settings(),
      .dqn = {.replay = 32'000, .batch = 256, .updates = 50, .final_epsilon = 1, .priority = 0.6}};
  settings.network.learning_rate = 3e-3;
  settings.network.final_learning_rate = 0;
  settings.network.weight_decay = 0;
  // Short episodes: a learner that took time limits as terminal would fall short by a fifth.
  const MarketSettings free{.fee = 0,
                            .spread = 0,
                            .borrow_rate = 0,
                            .min_trade = 0,
                            .episode_length = 8,
                            .fill = "deciding-close"};
  const Dataset data(scratch / "data.h5");
  const Window window{{{0, kRows}}, 252};
  const LearnerInputs inputs{backend, data, window, free, settings};
  const auto learner = find_algorithm("dqn").make(inputs, make_data<EpisodeData>(inputs));
  const Device::Work iteration = backend.device->record({learner->recordable_work()});
  for (int i = 0; i < kIterations; ++i) {
    learner->begin_iteration(i, static_cast<double>(i) / kIterations);
    iteration();
    learner->end_iteration();
  }

  const Snapshot model = learner->model();
  double worst = 0;
  for (int state = 0; state < 3 * kRegimes; ++state) {
    const int regime = state % kRegimes;
    const double exposure = std::array{-0.5, 0.0, 0.5}.at(state / kRegimes);
    std::vector<double> input{0, 0, 0, 0, exposure, 0};
    for (int i = 0; i < kRegimes; ++i) {
      input[i] = ((i == regime ? 1.F : 0.F) - model.get<float>("feature_mean")[i]) *
                 model.get<float>("feature_scale")[i];
    }
    const auto outputs = reference_outputs(model.get<Shape>("shapes")[0],
                                           widened(model.get<float>("parameters")), input);
    const double mean = std::accumulate(outputs.begin(), outputs.end() - 1, 0.0) / kActions;
    for (int action = 0; action < kActions; ++action) {
      worst = std::max(worst, std::abs(outputs.back() + outputs[action] - mean -
                                       solution.q(regime, exposure, action)));
    }
  }
  RecordProperty("worst", std::to_string(worst));
  EXPECT_LT(worst, 0.05);  // The Q-values run from -0.1 to 1.
}

}  // namespace
}  // namespace lockstep
