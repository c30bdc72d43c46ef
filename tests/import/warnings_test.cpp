#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/importing.hpp"
#include "support/markets.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ImportWarnings : public Import {
 protected:
  std::vector<std::string> warnings_of(const std::function<void(int, Bar&)>& change) {
    std::string text = "time,open,high,low,close,volume\n";
    std::vector<Bar> bars = random_series("", 1500, 1).bars;
    for (int i = 0; i < 1500; ++i) change(i, bars[i]);
    for (int i = 1; i + 1 < 1500; ++i) {
      const Bar& bar = bars[i];
      text += fmt::format("{},{},{},{},{},{}\n", bar.time, bar.open, bar.high, bar.low, bar.close,
                          bar.volume);
    }
    return all_of(text).warnings;
  }
};

TEST_F(ImportWarnings, WarnsOfWhatLooksWrong) {
  EXPECT_THAT(warnings_of([](int, Bar&) {}), IsEmpty());
  EXPECT_THAT(warnings_of([](int i, Bar& bar) { bar.time += i > 700 ? kDay : 0; }),
              ElementsAre(HasSubstr("gap of 1.0417 days after 2020-01-30T04")));
  EXPECT_THAT(warnings_of([](int i, Bar& bar) { bar.time += 2 * kDay * (i / 120); }), IsEmpty());
  EXPECT_THAT(
      warnings_of([](int i, Bar& bar) { bar.volume *= i > 700 ? 100 : 1; }),
      ElementsAre(HasSubstr("after 2020-01-30T04:00:00Z, which looks like a change of its unit")));
  EXPECT_THAT(warnings_of([](int i, Bar& bar) {
                for (double* price : {&bar.open, &bar.high, &bar.low, &bar.close})
                  *price /= i > 700 ? 2 : 1;
              }),
              ElementsAre(HasSubstr("at 2020-01-30T05:00:00Z, which looks like a split")));
}

TEST_F(ImportWarnings, WarnsOfSymbolsSpeltAlmostAlikeAndOfTooFewBars) {
  EXPECT_THAT(
      all_of("symbol,date,close\nAAPL,2022-03-14,1.5\naapl,2022-03-15,1.6\n").warnings,
      ElementsAre(HasSubstr("all warm-up"), R"("AAPL" and "aapl" are taken for two symbols)"));
}

}  // namespace
}  // namespace lockstep
