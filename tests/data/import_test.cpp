#include "lockstep/data/import.hpp"

#include <gmock/gmock.h>

#include "lockstep/data/timestamp.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::int64_t kMarch = 1'646'092'800 * kSecond;

std::vector<Series> import_text(const std::string& text) {
  const Scratch scratch;
  return import_bars(std::vector{scratch.write("bars.csv", text)});
}

TEST(Timestamp, ReadsIsoAndEpochTimes) {
  for (const char* text : {"2022-03-01", "2022-03-01 00:00", "2022-03-01T00:00:00Z",
                           "2022-03-01 00:00:00.000", "2022-02-28T19:00:00-05:00", "1646092800",
                           "1646092800000", "1646092800000000", "1646092800000000000"}) {
    EXPECT_EQ(parse_time(text), kMarch) << text;
  }
  for (const char* text : {"2022-02-30", "01.03.2022", "20220301", "2022-03-01 x", ""}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
  EXPECT_EQ(format_time(kMarch), "2022-03-01T00:00:00Z");
  EXPECT_EQ(format_time(-kDay), "1969-12-31T00:00:00Z");
}

TEST(Import, SortsBySymbolAndTime) {
  const std::vector<Series> series = import_text(
      "\xEF\xBB\xBFSymbol,DATE,Close,Low,High,Open,Volume\r\n\r\n"
      "B,2022-03-02,2,1,4,3,9\r\n\"A,1\",2022-03-01,5,5,5,5,0\r\n,,,,,,\r\nB,2022-03-01,3,2,5,4,8");
  ASSERT_EQ(series.size(), 2);
  EXPECT_EQ(series[0].symbol, "A,1");
  EXPECT_THAT(series[1].bars,
              ElementsAre(Bar{kMarch, 4, 5, 2, 3, 8}, Bar{kMarch + kDay, 3, 4, 1, 2, 9}));
}

TEST(Import, NamesTheLineAndCause) {
  const std::string start = "date,open,high,low,close\n2022-03-01,2,3,1,2\n";
  const auto refusal = [](const std::string& text) {
    return refusal_of([&] { import_text(text); });
  };
  EXPECT_THAT(refusal(""), HasSubstr("bars.csv: the file is empty"));
  EXPECT_THAT(refusal("date,open,high,low\n"), HasSubstr("line 1: no column is named close"));
  EXPECT_THAT(refusal(start + "2022-03-02,2,3"), HasSubstr("line 3: 3 fields"));
  EXPECT_THAT(refusal(start + "2022-03-02,2,3,1,NaN"), HasSubstr("line 3: the close is \"NaN\""));
  EXPECT_THAT(refusal(start + "2022-03-02,2,3,0,2"), HasSubstr("line 3: a price is zero"));
  EXPECT_THAT(refusal(start + "2022-03-02,2,3,1,4"), HasSubstr("line 3: the open or close lies"));
  EXPECT_THAT(refusal(start + "2022-03-01,2,3,1,3"), HasSubstr("line 3: two bars"));
  EXPECT_THAT(refusal(start + std::string(70'000, '1')), HasSubstr("line 3: longer than"));
}

}  // namespace
}  // namespace lockstep
