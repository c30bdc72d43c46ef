#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/importing.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ImportTimes : public Import {
 protected:
  /// The times of rows with these first fields, as text.
  std::vector<std::string> times_of(const std::vector<std::string>& stamps,
                                    const std::string& titles = "time") {
    std::string text = titles + ";close\n";
    for (std::size_t i = 0; i < stamps.size(); ++i)
      text += fmt::format("{};{}\n", stamps[i], 100 + i);
    std::vector<std::string> times;
    const std::string cause = refusal_of([&] {
      for (const Bar& bar : bars_of(text)) times.push_back(format_time(bar.time));
    });
    return times.empty() ? std::vector{cause} : times;
  }
};

TEST_F(ImportTimes, ReadsEachKindOfTime) {
  for (const char* text : {"2022-03-14 15:00",
                           "2022-03-14T15:00:00Z",
                           "2022-03-14 15:00:00.000",
                           "2022-03-14T10:00:00-05:00",
                           "2022-03-14 20:30:00 +0530",
                           "2022-03-14 17:00:00+02",
                           "2022/3/14 15:00 UTC",
                           "14.03.2022 17:00:00.000 GMT+0200",
                           "3/14/2022 3:00 PM",
                           "3/14/22 3:00:00 pm",
                           "2022-03-14 03-PM",
                           "2022-03-14 15",
                           "Mar 14, 2022 15:00",
                           "14-MAR-22 15:00",
                           "Monday, March 14th, 2022 3 PM",
                           "14Mar2022 15:00",
                           "2022-03-14\u00A015:00",
                           "20220314 150000",
                           "20220314T150000Z",
                           "202203141500",
                           "20220314150000",
                           "20220314 150000000",
                           "1647270000",
                           "1647270000.0",
                           "1647270000000",
                           "1647270000000000",
                           "1647270000000000000"}) {
    EXPECT_THAT(times_of({text}), ElementsAre("2022-03-14T15:00:00Z")) << text;
  }
  EXPECT_THAT(times_of({"2022-03-14 12:30 AM", "2022-03-14 12:30 PM"}),
              ElementsAre("2022-03-14T00:30:00Z", "2022-03-14T12:30:00Z"));
  EXPECT_THAT(times_of({"1647270000.25"}), ElementsAre("2022-03-14T15:00:00.250000000Z"));
  EXPECT_THAT(times_of({"20220314;500", "20220314;150000"}, "date;time"),
              ElementsAre("2022-03-14T00:05:00Z", "2022-03-14T15:00:00Z"));
  EXPECT_THAT(times_of({"930;20220314", "1500;20220314"}, "time;date"),
              ElementsAre("2022-03-14T09:30:00Z", "2022-03-14T15:00:00Z"));
}

TEST_F(ImportTimes, ReadsOffsetsOfOneDigitAndNoSeventyFifthMinute) {
  EXPECT_THAT(times_of({"2022-03-14 10:00 GMT+5:30", "2022-03-15 10:00-5"}),
              ElementsAre("2022-03-14T04:30:00Z", "2022-03-15T15:00:00Z"));
  for (const char* clock : {"10:75", "10:00:75", "1075", "10:00+53", "10:00+05:75"}) {
    EXPECT_THAT(times_of({"2022-03-14 09:00", std::string("2022-03-14 ") + clock}),
                ElementsAre(HasSubstr("line 3: the time")));
  }
  settings.timezone = "-5:00";
  EXPECT_THAT(times_of({"2022-03-14 10:00"}), ElementsAre("2022-03-14T15:00:00Z"));
}

TEST_F(ImportTimes, TheWholeColumnSettlesItsFormat) {
  EXPECT_THAT(times_of({"01/02/2022", "13/02/2022"}),
              ElementsAre("2022-02-01T00:00:00Z", "2022-02-13T00:00:00Z"));
  EXPECT_THAT(times_of({"01/02/2022", "01/13/2022"}),
              ElementsAre("2022-01-02T00:00:00Z", "2022-01-13T00:00:00Z"));
  EXPECT_THAT(times_of({"01/02/2022", "02/02/2022"}),
              ElementsAre(HasSubstr("fit both day-first and month-first")));
  EXPECT_THAT(times_of({"13/02/2022", "02/14/2022"}),
              ElementsAre(HasSubstr("line 3: the time \"02/14/2022\" is not written as")));
  EXPECT_THAT(times_of({"30/01/20", "31/01/20", "03/02/20"}),
              testing::Contains("2020-02-03T00:00:00Z"));
  EXPECT_THAT(
      times_of({"200129", "200130", "200131", "200203", "200204", "200205", "200302", "200303"}),
      testing::Contains("2020-02-03T00:00:00Z"));
  EXPECT_THAT(times_of({"20-01-14", "20-01-15"}),
              ElementsAre(HasSubstr("could begin or end with their year")));
  EXPECT_THAT(times_of({"1/15/62"}), ElementsAre("1962-01-15T00:00:00Z"));
  EXPECT_THAT(times_of({"-86400000", "1647216000", "1647216000000"}),
              ElementsAre("1969-12-31T00:00:00Z", "1970-01-20T01:33:36Z", "2022-03-14T00:00:00Z"));
  EXPECT_THAT(times_of({"1647216000", "1647219600000"}),
              ElementsAre("2022-03-14T00:00:00Z", "2022-03-14T01:00:00Z"));
  EXPECT_THAT(times_of({"1.64722E+12"}), ElementsAre(HasSubstr("has lost its digits")));
  EXPECT_THAT(times_of({"44634.625"}), ElementsAre(HasSubstr("--time-format excel")));
  EXPECT_THAT(times_of({"20220228", "20220230"}), ElementsAre(HasSubstr("line 3: the time")));
  EXPECT_THAT(times_of({"2022-02-03 1:02:170102020000"}),
              ElementsAre(HasSubstr("line 2: the time")));
  EXPECT_THAT(times_of({"2022-02-30"}), ElementsAre(HasSubstr("line 2: the time \"2022-02-30\"")));
}

TEST_F(ImportTimes, TimeFormatSettlesIt) {
  for (const auto& [format, text] :
       {std::pair("mdy", "02/01/2022 15:00"), std::pair("excel", "44593.625"),
        std::pair("%d|%m|%y %Hh", "01|02|22 15h"),
        std::pair("%d/%m/%Y %H:%M:%S.%f%z", "01/02/2022 16:00:00.000+0100")}) {
    settings.time_format = format;
    EXPECT_THAT(times_of({text}), ElementsAre("2022-02-01T15:00:00Z")) << format;
  }
  for (const char* format : {"%d/%m/%Y", "%d/%m/%Y %H:%M"}) {
    settings.time_format = format;
    EXPECT_THAT(times_of({"01/02/2022;15:00"}, "date;time"), ElementsAre("2022-02-01T15:00:00Z"));
  }
}

TEST_F(ImportTimes, TimezoneFollowsTheClocks) {
  settings.timezone = "America/New_York";
  std::vector<std::string> local{"2021-11-07 00:00", "2021-11-07 01:00", "2021-11-07 01:00",
                                 "2021-11-07 02:00"};
  const auto hourly = ElementsAre("2021-11-07T04:00:00Z", "2021-11-07T05:00:00Z",
                                  "2021-11-07T06:00:00Z", "2021-11-07T07:00:00Z");
  EXPECT_THAT(times_of(local), hourly);
  EXPECT_EQ(
      bars_of(fmt::format("{},4\n{},3\n{},2\n{},1\n", local[3], local[2], local[1], local[0]))[1]
          .close,
      2);
  EXPECT_THAT(times_of({"2022-03-13 02:30"}), ElementsAre(HasSubstr("skip this time")));
  EXPECT_THAT(times_of({"2022-03-13 02:30Z"}), ElementsAre("2022-03-13T02:30:00Z"));
  settings.timezone = "-05:00";
  EXPECT_THAT(times_of({"2022-07-01"}), ElementsAre("2022-07-01T05:00:00Z"));
  settings.timezone = "America/NewYork";
  EXPECT_THAT(times_of({"2022-07-01"}), ElementsAre(HasSubstr("did you mean America/New_York")));
}

}  // namespace
}  // namespace lockstep
