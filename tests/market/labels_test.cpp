#include "lockstep/market/labels.hpp"

#include <gmock/gmock.h>

#include <ranges>
#include "lockstep/learn/labelled_rows.hpp"
#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/playing_field.hpp"

namespace lockstep {
namespace {

using Moves = std::vector<Move<double>>;

TEST(Labels, BarriersLieAboutTheFill) {
  const auto outcome = [](const Moves& ahead, FillTime fill = FillTime::kOpen, double loss = 0) {
    return barrier_outcome(ahead, fill, loss);
  };
  const Move<double> rise{1, 1.015, 0.995, 1.01, 0.02};
  EXPECT_EQ(outcome({rise}), 0);
  EXPECT_EQ(outcome({rise, rise, {1, 1, 0.5, 0.5}}), 1);
  EXPECT_EQ(outcome({rise, {1, 1, 0.97, 1}, rise}), -1);
  EXPECT_EQ(outcome({rise, {1, 1.1, 0.9, 1}, rise}), 0);
  EXPECT_EQ(outcome({rise, {1.05, 1.1, 0.9, 1}}), 1);
  const Move<double> gap_and_fall{1.1, 1.1, 1.05, 1.05, 0.02};
  EXPECT_EQ(outcome({gap_and_fall, rise}), -1);
  EXPECT_EQ(outcome({gap_and_fall, rise}, FillTime::kDecidingClose), 1);
  EXPECT_EQ(outcome({gap_and_fall, rise}, FillTime::kClose), 0);
  EXPECT_EQ(outcome({{.barrier = 0.02, .delists = true}}, FillTime::kOpen, 0.3), -1);
}

/// A symbol with these opens, whose closes are all 7.
Series with_opens(const std::string& name, std::initializer_list<double> opens) {
  Series series{name};
  for (const double open : opens)
    series.bars.push_back({std::ssize(series.bars), open, 50, 1, 7, 1});
  return series;
}

testing::Matcher<float> about(double value) {
  return testing::NanSensitiveFloatNear(static_cast<float>(value), 1e-3F);
}

TEST(Labels, RanksAndExcessAreAmongTheEligibleAndBeginAtTheNextOpen) {
  Market market;
  // From the second open to the third they gain 30%, lose 10%, gain 10%, and double.
  for (const double last : {13, 9, 11, 20})
    market.series.emplace_back(with_opens(std::to_string(last), {last, 10, last}))
        .eligible.assign(3, std::byte{last < 20});
  const Dataset data = make_dataset("data", market, 1);
  const std::vector<SymbolRows> parts{{0, {0, 1}}, {1, {3, 4}}, {2, {6, 7}}, {3, {9, 10}}};
  EXPECT_THAT(make_labels(data, parts, {}, {"rank"}, 1),
              testing::ElementsAre(about(1.0 / 3), about(-1.0 / 3), about(0), about(NAN)));
  EXPECT_THAT(make_labels(data, parts, {}, {"excess"}, 1),
              testing::ElementsAre(about(2000), about(-2000), about(0), about(NAN)));
}

TEST(Labels, ADelistedSymbolsLastRowsEndWithItsLoss) {
  const Dataset data = make_dataset(
      "data", {{with_opens("ENDS", {3, 10, 5, 14}), with_opens("STAYS", {3, 10, 5, 14, 2})}}, 1);
  const MarketSettings market{.delisting_loss = 0.5};
  const LabelSettings label{"return", 2};
  const std::vector<SymbolRows> parts = rows_to_label(data, {{{0, 4}, {4, 9}}}, market, label);
  EXPECT_THAT(
      make_labels(data, parts, market, label, 1),
      testing::ElementsAre(about(4000), about(-3000), about(-7500), about(4000), about(-6000)));
}

TEST(Labels, RowsWhoseLabelLeavesTheirWindowArePurged) {
  const PlayingField field(open_cpu(), {.holding_limit = 30}, {.agent = {.lanes = 1}});
  const std::vector<Bar> bars = field.data.bars({0, 400});
  // No purchase fills in a bar that has no volume and no range, or is locked after a rise.
  const auto fillable = [&](std::int64_t first, std::int64_t count) {
    return std::ranges::count_if(std::views::iota(first, first + count), [&](std::int64_t row) {
      const Bar& next = bars[row + 1];
      return next.high > next.low || (next.volume > 0 && next.close < 1.04 * bars[row].close);
    });
  };
  const auto rows_for = [&](const LabelSettings& label) {
    return LabelledRows(
        {field.backend, field.data, {{{64, 300}}}, field.rules, {.label = label}, {{{300, 400}}}},
        {});
  };
  const LabelledRows rows = rows_for({"return", 5});
  const std::int64_t training = fillable(64, 230);
  ASSERT_EQ(rows.source().all_training, training);
  ASSERT_EQ(rows.source().count, training + fillable(300, 94));
  ASSERT_EQ(fillable(64, 1), 1);
  EXPECT_NEAR(rows.targets().labels[0], 1e4 * (bars[70].open / bars[65].open - 1), 1e-3);
  EXPECT_NEAR(rows.targets().labels[training], 1e4 * (bars[306].open / bars[301].open - 1), 1e-3);
  EXPECT_TRUE(
      std::ranges::equal(rows.source().read({training, training + 1}, RowSource::Pass::kUse),
                         field.data.features({300, 301})));
  EXPECT_EQ(rows_for({"barrier"}).source().count, fillable(64, 205) + fillable(300, 69));
}

}  // namespace
}  // namespace lockstep
