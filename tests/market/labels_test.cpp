#include "lockstep/market/labels.hpp"

#include <gmock/gmock.h>

#include "lockstep/learn/labelled_rows.hpp"
#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/playing_field.hpp"

namespace lockstep {
namespace {

using Moves = std::vector<Move<double>>;

TEST(Labels, WorkedExamples) {
  const Move<double> rise{1, 1.015, 0.995, 1.01, 0.02};
  EXPECT_NEAR(forward_return(Moves{rise, rise}), 201, 1e-9);
  EXPECT_EQ(barrier_outcome(Moves{rise}), 0);
  EXPECT_EQ(barrier_outcome(Moves{rise, rise, {1, 1, 0.5, 0.5}}), 1);
  EXPECT_EQ(barrier_outcome(Moves{rise, {1, 1, 0.97, 1}, rise}), -1);
  EXPECT_EQ(barrier_outcome(Moves{rise, {1, 1.1, 0.9, 1}, rise}), 0);
  EXPECT_EQ(barrier_outcome(Moves{rise, {1.05, 1.1, 0.9, 1}}), 1);
}

TEST(Labels, RanksAndExcessAreAmongTheEligibleAndBeginAtTheNextOpen) {
  Market market;
  // From the second open to the third they gain 30%, lose 10%, gain 10%, and double.
  for (const double last : {13, 9, 11, 20}) {
    Series& series = market.series.emplace_back(std::to_string(last));
    for (const double open : {last, 10.0, last})
      series.bars.push_back({std::ssize(series.bars), open, 50, 1, 7, 1});
    series.eligible.assign(3, std::byte{last < 20});
  }
  const Scratch scratch;
  write_dataset(scratch / "data.h5", market, 1);
  const Dataset data(scratch / "data.h5");
  const std::vector<SymbolRows> parts{{0, {0, 1}}, {1, {3, 4}}, {2, {6, 7}}, {3, {9, 10}}};
  const auto near = [](double a, double b, double c) {
    using testing::DoubleNear;
    return testing::ElementsAre(DoubleNear(a, 1e-9), DoubleNear(b, 1e-9), DoubleNear(c, 1e-9),
                                testing::IsNan());
  };
  EXPECT_THAT(compare_returns(data, parts, 1, Relative::kRank, 1), near(1.0 / 3, -1.0 / 3, 0));
  EXPECT_THAT(compare_returns(data, parts, 1, Relative::kExcess, 1), near(2000, -2000, 0));
}

TEST(Labels, RowsWhoseLabelLeavesTheirWindowArePurged) {
  const PlayingField field(open_cpu(), {.holding_limit = 30}, {.agent = {.lanes = 1}});
  const std::vector<Bar> bars = field.data.bars({0, 400});
  const auto rows_for = [&](const LabelSettings& label) {
    return LabelledRows(
        {field.backend, field.data, {{{64, 300}}}, field.rules, {.label = label}, {{{300, 400}}}},
        {});
  };
  const LabelledRows rows = rows_for({"return", 5});
  ASSERT_EQ(rows.source().all_training, 231);
  ASSERT_EQ(rows.source().count, 231 + 95);
  EXPECT_NEAR(rows.targets().labels[230], 1e4 * (bars[299].close / bars[294].close - 1), 1e-3);
  EXPECT_NEAR(rows.targets().labels[231], 1e4 * (bars[305].close / bars[300].close - 1), 1e-3);
  EXPECT_TRUE(std::ranges::equal(rows.source().read({231, 232}, RowSource::Pass::kUse),
                                 field.data.features({300, 301})));
  EXPECT_EQ(rows_for({"barrier"}).source().count, 206 + 70);
}

}  // namespace
}  // namespace lockstep
