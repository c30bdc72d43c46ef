// What an allocator hands to its device.
#pragma once

#include "lockstep/core/random.hpp"
#include "lockstep/learn/book_episodes.hpp"
#include "lockstep/learn/mlp_tasks.hpp"
#include "lockstep/nn/adamw.hpp"

namespace lockstep {

/// The fixed point in which returns and their squares are summed, with one term for each episode.
using ReturnUnits = FixedPoint<36, 12>;
inline constexpr int kMaxEpisodes = ReturnUnits::kMaxTerms;
/// Returns are multiplied by this before they are summed.
inline constexpr float kReturnScale = 16;

/// The learnt numbers of the trading rule, in device memory: the log odds of the rate, the log of
/// the band, and the log odds of the hedge.
inline constexpr int kRuleParameters = 3;

template <class Real>
LOCKSTEP_HD TradingRule<Real> rule_of(const float* parameters) {
  return {1 / (1 + std::exp(-Real{parameters[0]})), std::exp(Real{parameters[1]}),
          1 / (1 + std::exp(-Real{parameters[2]}))};
}

/// Once an iteration, for each of a rank's episodes of each update: draws its first time.
struct DrawEpisodes {
  const MlpSchedule* schedule = nullptr;
  /// The first time at which each lane's episodes begin, and last the end of those.
  const std::int32_t* lane_starts = nullptr;
  std::int32_t* first_times = nullptr;  ///< By [update][lane][episode].
  std::uint64_t seed = 0;
  Range lanes;  ///< This rank's lanes, among all ranks'.
  int episodes_per_lane = 0;

  LOCKSTEP_HD void operator()(int index) const {
    const std::int64_t lane = index / episodes_per_lane % lanes.size();
    const std::int64_t update = index / episodes_per_lane / lanes.size();
    const std::uint64_t draw = std::uint64_t(schedule->iteration) << 32 |
                               (update * episodes_per_lane + index % episodes_per_lane);
    const RandomWords words = random_words(seed, Purpose::kEpisodeStart, lanes.begin + lane, draw);
    first_times[index] =
        lane_starts[lane] +
        static_cast<int>(uniform_below(words[0], lane_starts[lane + 1] - lane_starts[lane]));
  }
};

/// One rank's episodes of one update. Rows count their cells, by [episode][step][column].
struct EpisodeBatch {
  /// The sums of an update, over all ranks: of the returns, of their squares, and of those that
  /// were NaN or too large.
  static constexpr int kMoments = 3;

  /// The first episode's memory, which the other episodes' follows.
  BookEpisode<float> memory;
  const std::int32_t* first_times = nullptr;  ///< Each episode's first time in the panel.
  const float* parameters = nullptr;
  std::int64_t* moments = nullptr;
  std::int64_t* rule_sums = nullptr;  ///< The loss's gradient by the parameters, as AdamW takes it.
  int episodes_per_lane = 0;
  int all_returns = 0;  ///< The number of returns that the loss counts, over all ranks.

  [[nodiscard]] LOCKSTEP_HD int rows_per_episode() const {
    return memory.length * memory.panel.columns;
  }

  [[nodiscard]] LOCKSTEP_HD Input input(int row) const {
    return {first_times[row / rows_per_episode()] * memory.panel.columns +
            row % rows_per_episode()};
  }

  [[nodiscard]] LOCKSTEP_HD BookEpisode<float> episode(int index) const {
    const int rows = index * rows_per_episode();
    return {memory.panel,
            rule_of<float>(parameters),
            first_times[index],
            memory.length,
            memory.scores + rows,
            memory.bets + rows,
            memory.holdings + rows,
            memory.slopes + rows,
            memory.carried + std::int64_t{index} * memory.panel.columns,
            memory.steps + std::int64_t{index} * memory.length};
  }

  /// The mean and the deviation of the update's returns.
  [[nodiscard]] LOCKSTEP_HD std::array<double, 2> mean_and_deviation() const {
    // Keeps the Sharpe ratio of a book that holds nothing at 0.
    constexpr double kLeastVariance = 1e-13;
    const double mean = ReturnUnits::value(moments[0]) / kReturnScale / all_returns;
    const double squares =
        ReturnUnits::value(moments[1]) / (kReturnScale * kReturnScale) / all_returns;
    return {mean, std::sqrt(std::max(squares - mean * mean, 0.0) + kLeastVariance)};
  }

  LOCKSTEP_HD void add_to_rule(int parameter, float term) const {
    const bool fits = GradientUnits::fits(term);
    atomic_add(rule_sums[fits ? parameter : kRuleParameters],
               fits ? GradientUnits::quantise(term) : 1);
  }
};

/// A ForwardTask that scores each cell of the episodes.
struct ScoreCells : SingleStep {
  EpisodeBatch batch;

  [[nodiscard]] LOCKSTEP_HD Input input(Item row) const { return batch.input(row); }
  template <class Row>
  [[nodiscard]] LOCKSTEP_HD float read(int /*cue*/, const Row& outputs) const {
    return outputs.at(0);
  }
  LOCKSTEP_HD void advance(Item row, int /*step*/, float score) const {
    batch.memory.scores[row] = score;
  }
};

/// Turns scores into bets. One call does one step of one episode.
struct FindBets : EpisodeBatch {
  static constexpr int kCrew = 128;

  template <class Crew>
  LOCKSTEP_HD void operator()(Crew crew, int index) const {
    episode(index / memory.length).find_bets(crew, index % memory.length);
  }
};

/// Trades one episode, and adds its excess returns to the update's moments.
struct PlayEpisodes : EpisodeBatch {
  static constexpr int kCrew = 256;

  template <class Crew>
  LOCKSTEP_HD void operator()(Crew crew, int index) const {
    const BookEpisode<float> own = episode(index);
    own.play(crew);
    if (crew.first() != 0) return;
    std::array<float, 2> sums{};
    for (int step = 1; step < own.length; ++step) {
      const float excess = kReturnScale * own.excess(step);
      sums = {sums[0] + excess, sums[1] + excess * excess};
    }
    if (!ReturnUnits::fits(sums[1])) return atomic_add(moments[2], 1);
    atomic_add(moments[0], ReturnUnits::quantise(sums[0]));
    atomic_add(moments[1], ReturnUnits::quantise(sums[1]));
  }
};

/// Backpropagates through one episode. The loss is the Sharpe ratio of all ranks' returns, times
/// minus their count.
struct PlayBackwards : EpisodeBatch {
  static constexpr int kCrew = 256;

  template <class Crew>
  LOCKSTEP_HD void operator()(Crew crew, int index) const {
    const BookEpisode<float> own = episode(index);
    const auto [mean, deviation] = mean_and_deviation();
    const double linear = mean / (deviation * deviation * deviation);
    const auto [by_rate, by_band] = own.play_backwards(
        crew, static_cast<float>(-1 / deviation - linear * mean), static_cast<float>(linear));
    if (crew.first() != 0) return;
    add_to_rule(0, by_rate * own.rule.rate * (1 - own.rule.rate));
    add_to_rule(1, by_band * own.rule.band);
  }
};

/// Backpropagates from the bets to the scores. One call does one step of one episode.
struct FindBetsBackwards : EpisodeBatch {
  static constexpr int kCrew = 128;

  template <class Crew>
  LOCKSTEP_HD void operator()(Crew crew, int index) const {
    const BookEpisode<float> own = episode(index / memory.length);
    const float by_hedge = own.find_bets_backwards(crew, index % memory.length);
    if (crew.first() == 0) add_to_rule(2, by_hedge * own.rule.hedge * (1 - own.rule.hedge));
  }
};

/// An Objective whose derivatives by the scores have been found already.
struct GivenSlopes : EpisodeBatch {
  static constexpr int kNetworks = 1;

  /// Weight decay makes the scores tiny, and so their derivatives huge. This factor keeps the
  /// derivatives within GradientUnits.
  static constexpr float kScale = 1.F / 256;
  using Sample = float;

  [[nodiscard]] LOCKSTEP_HD int pick(int lane, int row) const {
    return lane * episodes_per_lane * rows_per_episode() + row;
  }
  [[nodiscard]] LOCKSTEP_HD Sample sample(int row) const { return memory.slopes[row]; }
  template <class Row>
  LOCKSTEP_HD void differentiate(int /*network*/, const Sample& slope, Row& outputs) const {
    outputs.set(1, [&](int, float) { return kScale * slope; });
  }
};

/// Once an update: moves the rule's parameters, tallies the Sharpe ratio of one bar, and clears the
/// sums.
struct StepRule : EpisodeBatch {
  AdamW adam;
  float learning_rate = 0;
  Tally tally;

  LOCKSTEP_HD void operator()(int /*index*/) const {
    const auto [mean, deviation] = mean_and_deviation();
    tally.add(0, moments[2] == 0 ? static_cast<float>(mean / deviation) : NAN);
    const std::int64_t step = adam.counts->steps + 1;
    for (int i = 0; i < kRuleParameters; ++i) {
      adam.apply(i, adam.read(i), adam.gradient(i), adam.factors(step, learning_rate));
      rule_sums[i] = 0;
    }
    adam.count_step(step);
    for (int i = 0; i < kMoments; ++i) moments[i] = 0;
  }
};

}  // namespace lockstep
