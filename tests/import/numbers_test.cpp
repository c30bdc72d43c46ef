#include <gmock/gmock.h>

#include "lockstep/import/numbers.hpp"
#include "support/importing.hpp"

namespace lockstep {
namespace {

using testing::HasSubstr;

TEST(Numbers, HaveSignsGroupsAndSuffixes) {
  for (const char* text : {"1234567.5", "$1,234,567.50", "1 234 567.5 €", "1'234'567.5",
                           "12,34,567.5", "1.2345675M", "1,234.5675 k", "+1.2345675e6"}) {
    EXPECT_EQ(parse_number(text, '.'), 1234567.5) << text;
  }
  for (const char* text : {"-1.234,5", "(1234,5)", "R$ -1\u00A0234,50", "−1,2345E3", "-123450%"})
    EXPECT_EQ(parse_number(text, ','), -1234.5) << text;
  for (const char* text : {"1,5", "1,23.5", "0,123", "1.2.3", "1.5,000", "1,0e1", "--1", "K", "$",
                           "nan", "inf", "1e999"}) {
    EXPECT_EQ(parse_number(text, '.'), std::nullopt) << text;
  }
}

TEST_F(Import, TheDecimalMarkIsSettledOrAskedFor) {
  EXPECT_EQ(bars_of("date;close\n2022-03-14;100.923\n2022-03-15;99,5\n")[0].close, 100923);
  EXPECT_EQ(bars_of("date;close;change\n2022-03-14;100.923;-1,04%\n")[0].close, 100923);
  EXPECT_EQ(bars_of("date,close\n2022-03-14,100.923\n")[0].close, 100.923);
  EXPECT_THAT(refusal("date;close\n2022-03-14;100.923\n"),
              HasSubstr("pass --decimal-point or --decimal-comma"));
  EXPECT_THAT(refusal("date,close\n2022-03-14,\"100,923\"\n"),
              HasSubstr("line 2: no number shows whether"));
  EXPECT_THAT(refusal("date;close\n2022-03-14;1.5\n2022-03-15;1,5\n"),
              HasSubstr("line 3: the close \"1,5\" does not have a decimal point"));
  settings.decimal_comma = true;
  EXPECT_EQ(bars_of("date;close\n2022-03-14;100.923\n")[0].close, 100923);
}

TEST_F(Import, AsksForTheDecimalMarkOfAnyColumnThatItUses) {
  EXPECT_THAT(refusal("date;close;ticker\n2022-03-14;1,234;7203.T\n"),
              HasSubstr("--decimal-comma"));
  settings.extra = "own";
  EXPECT_THAT(refusal("date;close;own\n2022-03-14;12;1,234\n"), HasSubstr("--decimal-comma"));
}

}  // namespace
}  // namespace lockstep
