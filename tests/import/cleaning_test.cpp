#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/importing.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Import, DropsAndCountsDuplicatesAndRowsWithoutAPrice) {
  const Imported imported = all_of(kHeader + "2022-03-11,null,null,null,null,null\n" + kRows +
                                   kRows + "2022-03-16,1,1,-,1,0\n2022-03-17,,,,,\n");
  EXPECT_EQ(imported.market.series[0].bars, kTwoBars);
  EXPECT_THAT(imported.account, HasSubstr("rows without a price: 3; exact duplicates: 2"));
  EXPECT_THAT(imported.account, HasSubstr("1 day"));
}

TEST_F(Import, ScalesTheWholeBarToTheAdjustedClose) {
  const std::string rows =
      "2022-03-14,10,16,6,8,4,9\n2022-03-15,8,8,8,8,4,90\n2022-03-16,8,8,8,8,4,900\n";
  for (const std::string header : {"Date,Open,High,Low,Close,Adj Close,Volume\n", ""}) {
    const Series series = all_of(header + rows).market.series[0];
    EXPECT_EQ(series.bars[0], (Bar{kMonday, 5, 8, 3, 4, 9}));
    EXPECT_EQ(series.source_closes, (std::array{8.0, 8.0}));
  }
  settings.no_adjust = true;
  EXPECT_EQ(bars_of(rows)[0], (Bar{kMonday, 10, 16, 6, 8, 9}));
}

TEST_F(Import, WidensAFewBarsAndRefusesMany) {
  std::string text = kHeader + "1600000000,2,3,1,4,0\n";
  for (int i = 1; i < 99; ++i) text += fmt::format("{},2,3,1,2,0\n", 1'600'000'000 + i);
  EXPECT_THAT(refusal(text), HasSubstr("line 2: the open or close lies outside"));
  EXPECT_THAT(
      refusal(text),
      HasSubstr("probably the closes are adjusted and the other prices are not. --closes-only"));
  const Imported imported = all_of(text + "1700000000,2,3,1,2,0\n");
  EXPECT_EQ(imported.market.series[0].bars[0].high, 4);
  EXPECT_THAT(imported.account, HasSubstr("outside their range: 1"));
  settings.closes_only = true;
  EXPECT_EQ(bars_of(text)[0].low, 4);
}

TEST_F(Import, BlankExtrasTakeTheValueBefore) {
  settings.extra = "rsi";
  const Market market =
      all_of("date,close,RSI\n2022-03-16,1,\n2022-03-15,1,70\n2022-03-14,1,NaN\n").market;
  EXPECT_THAT(market.extra_names, ElementsAre("RSI"));
  EXPECT_THAT(market.series[0].extras, ElementsAre(0, 70, 70));
  EXPECT_THAT(refusal(kHeader + kRows), HasSubstr("--extra: no column is titled \"rsi\""));
}

}  // namespace
}  // namespace lockstep
