// Cuts in time, episode starts, and the statistics of the training window.
#include <gmock/gmock.h>

#include "lockstep/data/episodes.hpp"
#include "lockstep/data/normalisation.hpp"
#include "lockstep/data/split.hpp"
#include "support/markets.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

TEST(Split, CutsAllSymbolsAtTheSameTimes) {
  const Scratch scratch;
  write_dataset(scratch / "data.h5", ragged_market(), 1);
  // Hours 0 to 899 are cut at 540 and 720. B, from row 900, has hours 450 to 849; C, from row 1300,
  // has hours 20 to 619. Each symbol's first 64 bars are warm-up.
  const Split split = split_dataset(World(), Dataset(scratch / "data.h5"), {})[0];
  EXPECT_THAT(split.training.rows, ElementsAre(Range{64, 540}, Range{964, 990}, Range{1364, 1820}));
  EXPECT_THAT(split.validation.rows,
              ElementsAre(Range{540, 720}, Range{990, 1170}, Range{1820, 1900}));
  EXPECT_THAT(split.test.rows, ElementsAre(Range{720, 900}, Range{1170, 1300}, Range{}));
  EXPECT_DOUBLE_EQ(split.test.bars_per_year, 365.25 * 24);
}

TEST(Split, WithoutATestValidationTakesTheEnd) {
  const Scratch scratch;
  write_dataset(scratch / "data.h5", {{random_series("A", 1000, 1)}, {}}, 1);
  const Split split = split_dataset(World(), Dataset(scratch / "data.h5"), {.test_fraction = 0})[0];
  EXPECT_THAT(split.validation.rows, ElementsAre(Range{800, 1000}));
  EXPECT_EQ(split.test.bars(), 0);
}

const Window kTwoSymbols{{{10, 110}, {}, {200, 221}}, 1};

TEST(EpisodePlan, NoEpisodeLeavesItsSymbol) {
  const EpisodePlan plan(kTwoSymbols, 30, 4);
  ASSERT_EQ(plan.starts(), 70 + 11);
  EXPECT_EQ(episode_at(plan.stretches(), 69).position, 69);
  EXPECT_EQ(episode_at(plan.stretches(), 70).position, 100);
  for (int start = 0; start < plan.starts(); ++start) {
    const Episode episode = episode_at(plan.stretches(), start);
    const auto rows =
        rows_at(kTwoSymbols.parts(), {episode.position, episode.position + episode.steps + 1});
    ASSERT_EQ(rows.size(), 1);
    EXPECT_EQ(rows[0].rows.size(), (start < 70 ? 30 : 10) + 1);
  }
}

TEST(EpisodePlan, ARankReachesOnlyAnEpisodePastItsOwnRows) {
  // The lanes have 21, 20, 20 and 20 starts.
  const EpisodePlan plan(kTwoSymbols, 30, 4);
  EXPECT_EQ(plan.owned({0, 1}), (Range{0, 21}));
  EXPECT_EQ(plan.reach({0, 1}), (Range{0, 51}));
  EXPECT_EQ(plan.owned({1, 3}), (Range{21, 61}));
  EXPECT_EQ(plan.reach({1, 3}), (Range{21, 91}));
  EXPECT_EQ(plan.owned({3, 4}), (Range{61, 121}));
  EXPECT_EQ(plan.reach({3, 4}), (Range{61, 121}));
}

TEST(Normalisation, StandardisesClipsAndZeroesConstants) {
  const std::vector<float> rows{1, 7, 1e6F, 3, 7, 1e6F + 1, 5, 7, 1e6F, 7, 7, 1e6F + 1};
  const Normalisation fitted = fit_normalisation(
      World(), std::array{std::span(rows).first(3), std::span(rows).subspan(3)}, 3);
  EXPECT_THAT(fitted.mean, ElementsAre(4, 7, 1e6F + 0.5F));
  EXPECT_THAT(fitted.scale, ElementsAre(FloatEq(1 / std::sqrt(5.F)), 0, 2));
  std::vector<float> row{1000, 8, 1e6F};
  fitted.apply(row);
  EXPECT_THAT(row, ElementsAre(kFeatureClip, 0, -1));
}

}  // namespace
}  // namespace lockstep
