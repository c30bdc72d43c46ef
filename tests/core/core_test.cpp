#include <gmock/gmock.h>

#include <limits>
#include <set>

#include "lockstep/core/fixed_point.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/core/random.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/core/text.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

TEST(FastExp, IsWithinTwoUnitsInTheLastPlace) {
  for (int i = -50'000; i <= 88'000; ++i) {
    const float x = static_cast<float>(i) / 1000;
    ASSERT_NEAR(fast_exp(x) / std::exp(double{x}), 1, 2 * std::numeric_limits<float>::epsilon())
        << x;
  }
  EXPECT_EQ(fast_exp(0), 1);
  EXPECT_EQ(fast_exp(-INFINITY), fast_exp(-50));
  EXPECT_TRUE(std::isnan(fast_exp(NAN)));
}

TEST(Random, MatchesPhiloxsPublishedAnswer) {
  EXPECT_THAT(random_words(0, Purpose{0}, 0, 0),
              testing::ElementsAre(0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8));
  EXPECT_THAT(
      random_words(0x299F31D0'A4093822, Purpose{0x243F6A88}, 0x85A308D3, 0x03707344'13198A2E),
      testing::ElementsAre(0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1));
}

TEST(Random, EveryPartOfTheKeyMatters) {
  constexpr std::uint64_t kHigh = std::uint64_t{1} << 32;
  const std::set<RandomWords> draws{
      random_words(0, Purpose::kAction, 0, 0),     random_words(1, Purpose::kAction, 0, 0),
      random_words(kHigh, Purpose::kAction, 0, 0), random_words(0, Purpose::kShuffle, 0, 0),
      random_words(0, Purpose::kAction, 1, 0),     random_words(0, Purpose::kAction, 0, 1),
      random_words(0, Purpose::kAction, 0, kHigh)};
  EXPECT_EQ(draws.size(), 7);
}

TEST(Random, PermuteVisitsEveryItemOnce) {
  for (const std::uint32_t count : {1, 2, 3, 5, 64, 65, 4000}) {
    std::set<std::uint32_t> seen;
    const RandomWords key = random_words(3, Purpose::kShuffle, count, 0);
    for (std::uint32_t i = 0; i < count; ++i) seen.insert(permute(i, count, key));
    EXPECT_EQ(seen.size(), count);
    EXPECT_EQ(*seen.rbegin(), count - 1);
  }
}

TEST(Random, PermuteSendsNeighboursAnywhere) {
  constexpr int kItems = 20;
  constexpr int kTrials = 38'000;
  std::map<std::pair<std::uint32_t, std::uint32_t>, int> counts;
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomWords key = random_words(5, Purpose::kShuffle, trial, 0);
    ++counts[{permute(0, kItems, key), permute(1, kItems, key)}];
  }
  ASSERT_EQ(counts.size(), kItems * (kItems - 1));
  for (const auto& [pair, count] : counts) EXPECT_NEAR(count, 100, 45);
}

TEST(Shard, TheFirstPartsTakeOneMore) {
  EXPECT_EQ(shard(16, 3, 0), (Range{0, 6}));
  EXPECT_EQ(shard(16, 3, 1), (Range{6, 11}));
  EXPECT_EQ(shard(16, 3, 2), (Range{11, 16}));
  EXPECT_TRUE(shard(2, 3, 2).empty());
}

TEST(FixedPoint, RoundsToTheNearestEvenUnit) {
  using Quarters = FixedPoint<2, 15>;
  EXPECT_EQ(Quarters::quantise(1.3F), 5);
  EXPECT_EQ(Quarters::quantise(-1.4F), -6);
  EXPECT_EQ(Quarters::quantise(0.625F), 2);
  EXPECT_EQ(Quarters::quantise(-0x1p45F), -(std::int64_t{1} << 47));
}

TEST(FixedPoint, RefusesWhatCouldOverflow) {
  using Units = FixedPoint<28, 15>;
  EXPECT_TRUE(Units::fits(-1'048'575));
  EXPECT_FALSE(Units::fits(1'048'576));
  EXPECT_FALSE(Units::fits(std::numeric_limits<float>::quiet_NaN()));
  // 1000 terms below 8 sum to less than 2^13.
  EXPECT_EQ(fixed_point_exponent(7.9, 1000), 49);
}

TEST(Text, NumbersMustBeWholeWordsAndFinite) {
  EXPECT_EQ(parse_real("+1.5e-3"), 0.0015);
  for (const char* text : {"", "1.5x", "nan", "inf", "1,5", "+-1", "1e999"}) {
    EXPECT_EQ(parse_real(text), std::nullopt) << text;
  }
}

TEST(Text, QuotingDisarmsControlCharacters) { EXPECT_EQ(quote("a\033[2J\n"), R"("a\x1b[2J\n")"); }

TEST(PendingFile, LeavesTheOldFileUnlessCommitted) {
  const Scratch scratch;
  const auto path = scratch.write("file", "old");
  {
    const PendingFile pending(path);
    scratch.write(pending.path().filename(), "half");
  }
  EXPECT_EQ(read_text(path), "old");
  write_text_file(path, "new");
  EXPECT_EQ(read_text(path), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.root()), {}), 1);
}

}  // namespace
}  // namespace lockstep
