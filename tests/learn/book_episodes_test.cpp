#include "lockstep/learn/book_episodes.hpp"

#include <gtest/gtest.h>

#include "lockstep/data/split.hpp"
#include "lockstep/device/for_each_crew.hpp"
#include "lockstep/eval/one_account.hpp"
#include "lockstep/eval/portfolio.hpp"
#include "lockstep/learn/allocator_tasks.hpp"
#include "lockstep/learn/book_layout.hpp"
#include "lockstep/market/synth.hpp"
#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

/// A panel with listings and delistings. A rough one also has halts and locked bars.
Market book_market(bool is_rough, int symbols) {
  Market market =
      synthesise({.bars = symbols > 100 ? 200 : 400, .kind = "factors", .symbols = symbols});
  Dice dice(1);
  for (Series& series : std::span(market.series).first(is_rough ? 12 : 0)) {
    for (std::size_t i = 1; i < series.bars.size(); ++i) {
      Bar& bar = series.bars[i];
      const int fate = dice.below(12);
      if (fate < 2)
        bar.open = bar.high = bar.low = bar.close =
            series.bars[i - 1].close * (fate == 0 ? 1.08 : 1);
      if (fate == 1) bar.volume = 0;
    }
  }
  return market;
}

std::string written(const Scratch& scratch, const Market& market) {
  write_dataset(scratch / "data.h5", market, 1);
  return scratch / "data.h5";
}

/// A training window as one episode in double precision, with random scores.
class WholeEpisode {
 public:
  WholeEpisode(const MarketSettings& market, bool is_rough, int symbols = 24)
      : data(written(scratch, book_market(is_rough, symbols))),
        window(split_dataset(World(), data, {}, {.clock = Clock::kShared})[0].training),
        layout(data, window, market, 1),
        part(layout.lay_out({0, layout.times()})),
        pieces(in_pieces(part.cells, part.shape.columns)),
        scores(part.cells.size()),
        memory(5 * part.cells.size()),
        steps(layout.times()) {
    Dice dice(2);
    for (std::size_t i = 0; i < scores.size(); ++i)
      scores[i] = dice.normal() +
                  (std::cmp_less(i, layout.columns()) ? 0 : 0.7 * scores[i - layout.columns()]);
    const std::size_t count = scores.size();
    episode = {part.shape,
               {0.4, 0.5, 0.6},
               0,
               static_cast<int>(layout.times()),
               memory.data(),
               &memory[count],
               &memory[2 * count],
               &memory[3 * count],
               &memory[4 * count],
               steps.data()};
    episode.panel.cells = pieces.data();
    episode.panel.directions = part.directions.data();
    episode.panel.comparison = part.comparison.data();
  }

  /// The mean and the deviation of the returns that count.
  std::array<double, 2> play() {
    std::ranges::copy(scores, memory.begin());
    for (int step = 0; step < episode.length; ++step) episode.find_bets(LoneCrew(), step);
    episode.play(LoneCrew());
    RunningMean returns;
    for (int step = 1; step < episode.length; ++step) returns.add(episode.excess(step));
    return {returns.mean(), returns.deviation()};
  }

  double finite_difference(double& value) {
    constexpr double kStep = 1e-7;
    const auto sharpe_at = [&](double moved) {
      const double kept = std::exchange(value, moved);
      const auto [mean, deviation] = play();
      value = kept;
      return mean / deviation;
    };
    return (sharpe_at(value + kStep) - sharpe_at(value - kStep)) / (2 * kStep);
  }

  Scratch scratch;
  Dataset data;
  Window window;
  BookLayout layout;
  BookLayout::Part part;
  std::vector<CellPiece> pieces;
  std::vector<double> scores;
  std::vector<double> memory;
  std::vector<BookEpisode<double>::Step> steps;
  BookEpisode<double> episode;
};

MarketSettings book_settings(const std::string& book) {
  MarketSettings market{.fee = 0.001, .min_trade = 0};
  market.sell_fee = 0.0005;
  // The training account leaves out the impact of closing a delisted position.
  market.impact = book == "weekly" || book == "hedged" ? 0.002 : 0;
  market.margin_rate = 0;
  market.delisting_loss = 0.2;
  market.long_only = book == "long_only";
  market.portfolio = {.name = "learnt", .risk_factors = 4};
  if (book == "free") market.portfolio.optimiser.net = "free";
  if (book == "limited") market.portfolio.max_weight = 0.04;
  if (book == "weekly") market.portfolio.rebalance = "5";
  if (book == "hedged") market.portfolio.optimiser.neutral = "beta,groups";
  return market;
}

class BookGradient : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, BookGradient,
                         testing::Values("neutral", "long_only", "free", "limited", "weekly",
                                         "hedged"),
                         [](const auto& test) { return test.param; });

TEST_P(BookGradient, AgreesWithFiniteDifferences) {
  WholeEpisode whole(book_settings(GetParam()), true);
  BookEpisode<double>& episode = whole.episode;
  const auto [mean, deviation] = whole.play();
  const double linear = -mean / std::pow(deviation, 3) / (episode.length - 1);
  const auto [by_rate, by_band] = episode.play_backwards(
      LoneCrew(), 1 / deviation / (episode.length - 1) - linear * mean, linear);
  double by_hedge = 0;
  for (int step = 0; step < episode.length; ++step)
    by_hedge += episode.find_bets_backwards(LoneCrew(), step);
  const std::vector<double> slopes(episode.slopes, episode.slopes + whole.scores.size());

  EXPECT_NEAR(by_rate, whole.finite_difference(episode.rule.rate), 1e-5 * std::abs(by_rate));
  EXPECT_NEAR(by_band, whole.finite_difference(episode.rule.band), 1e-5 * std::abs(by_band));
  EXPECT_NEAR(by_hedge, whole.finite_difference(episode.rule.hedge), 1e-5 * std::abs(by_hedge));
  double largest = 0;
  for (std::size_t i = 0; i < slopes.size(); i += i < 48 ? 5 : 131) {
    EXPECT_NEAR(slopes[i], whole.finite_difference(whole.scores[i]), 1e-8) << i;
    largest = std::max(largest, std::abs(slopes[i]));
  }
  EXPECT_GT(largest, 1e-4);
}

using BookPasses = OnEachPath;
LOCKSTEP_ON_PATHS(BookPasses, "cpu", "general");

// It has more symbols than a GPU's crew keeps in registers.
TEST_P(BookPasses, AgreeWithFloat64) {
  WholeEpisode whole(book_settings("hedged"), true, 700);
  const std::vector<float> parameters{-0.4F, -0.7F, 0.4F};
  whole.episode.rule = rule_of<double>(parameters.data());
  const int length = whole.episode.length;
  const auto [mean, deviation] = whole.play();
  const double linear = mean / std::pow(deviation, 3);
  std::ignore = whole.episode.play_backwards(LoneCrew(), -1 / deviation - linear * mean, linear);
  for (int step = 0; step < length; ++step)
    std::ignore = whole.episode.find_bets_backwards(LoneCrew(), step);

  const Backend backend = open_path();
  Device& device = *backend.device;
  const std::size_t count = whole.scores.size();
  std::vector<float> floats(whole.scores.begin(), whole.scores.end());
  floats.resize(5 * count);
  const Buffer memory(device, floats);
  const Buffer cells(device, whole.pieces);
  const Buffer directions(device, whole.part.directions);
  const Buffer comparison(device, whole.part.comparison);
  const Buffer rule(device, parameters);
  const Buffer<BookEpisode<float>::Step> steps(device, length);
  const Buffer<std::int32_t> first(device, 1);
  const Buffer<std::int64_t> sums(device, 7);
  BookPanel panel = whole.part.shape;
  std::tie(panel.cells, panel.directions, panel.comparison) =
      std::tuple(cells.data(), directions.data(), comparison.data());
  const auto part = [&](std::size_t index) { return memory.data() + index * count; };
  const EpisodeBatch batch{
      {panel, {}, 0, length, part(0), part(1), part(2), part(3), part(4), steps.data()},
      first.data(),
      rule.data(),
      sums.data(),
      sums.data() + EpisodeBatch::kMoments,
      1,
      length - 1};
  for_each_crew(device, length, FindBets{batch});
  for_each_crew(device, 1, PlayEpisodes{batch});
  for_each_crew(device, 1, PlayBackwards{batch});
  for_each_crew(device, length, FindBetsBackwards{batch});
  floats = memory.download();
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < count; ++i) {
    error += std::pow(floats[3 * count + i] - whole.episode.slopes[i], 2);
    size += std::pow(whole.episode.slopes[i], 2);
  }
  EXPECT_LT(std::sqrt(error / size), 0.01);
}

class TrainingAccount : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, TrainingAccount,
                         testing::Values("neutral", "long_only", "free", "limited", "weekly"),
                         [](const auto& test) { return test.param; });

TEST_P(TrainingAccount, AgreesWithTheEvaluator) {
  WholeEpisode whole(book_settings(GetParam()), false);
  whole.play();
  std::vector<double> by_row(whole.data.rows());
  whole.layout.each_run_of_rows({0, whole.layout.times()},
                                [&](std::int64_t row, std::span<const std::int64_t> cells) {
                                  for (const std::int64_t cell : cells)
                                    by_row[row++] = whole.scores[cell];
                                });
  const MarketData market_data(whole.data, whole.window, book_settings(GetParam()));
  std::vector<double> signals;
  for (const auto& [symbol, rows] : market_data.parts)
    signals.insert(signals.end(), by_row.begin() + rows.begin, by_row.begin() + rows.end);
  const auto [rate, band, hedge] = whole.episode.rule;
  const Decisions decisions{
      {}, signals, {.calibration = {.confidence = 1, .allocation = {rate, band, hedge}}}};
  const CrossSections sections(market_data);
  Simulation simulation(market_data, {}, 1);
  Portfolio portfolio(simulation, market_data.terms);
  portfolio.follow(
      std::make_unique<Rebalancer>(
          sections, signals_of_book(sections, {&decisions, 1}), market_data.settings,
          std::make_shared<RiskModel>(whole.data, market_data.settings, sections.period(), 1)),
      decisions.rule.calibration);
  std::vector<BarResult> bars;
  while (simulation.advance())
    std::ranges::copy(portfolio.advance().results[0], std::back_inserter(bars));
  ASSERT_EQ(std::ssize(bars), whole.episode.length);
  // Only the evaluator pays to close at the end.
  for (std::size_t step = 0; step + 1 < bars.size(); ++step)
    ASSERT_NEAR(whole.steps[step].gain, bars[step].growth - 1, 1e-7) << step;
}

TEST(BookLayout, FillsNothingAgainstALockedBarOrInAnEmptyOne) {
  const WholeEpisode whole(book_settings("neutral"), true);
  std::array<int, 2> seen{};
  whole.layout.each_run_of_rows(
      {0, whole.layout.times()}, [&](std::int64_t row, std::span<const std::int64_t> cells) {
        const std::vector<Bar> bars = whole.data.bars({row, row + std::ssize(cells)});
        for (std::size_t i = 1; i < bars.size(); ++i) {
          const BookCell& cell = whole.part.cells[cells[i - 1]];
          const bool is_empty = bars[i].volume == 0;
          const bool is_locked = !is_empty && bars[i].high == bars[i].low;
          EXPECT_EQ(cell.most_bought == 0, is_empty || is_locked);
          EXPECT_EQ(cell.most_sold == 0, is_empty);
          EXPECT_EQ(whole.part.cells[cells[i]].is_halted(), is_empty);
          seen = {seen[0] + (is_empty ? 1 : 0), seen[1] + (is_locked ? 1 : 0)};
        }
      });
  EXPECT_GT(std::ranges::min(seen), 50);
}

}  // namespace
}  // namespace lockstep
