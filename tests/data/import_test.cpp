#include "lockstep/data/import/import.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "lockstep/data/import/fields.hpp"
#include "lockstep/data/import/numbers.hpp"
#include "lockstep/data/timestamp.hpp"
#include "support/markets.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// 2022-03-14T00:00:00Z.
constexpr std::int64_t kMonday = 1'647'216'000 * kSecond;
const std::vector<Bar> kTwoBars{{kMonday, 1002.5, 1004, 1001, 1003, 7000},
                                {kMonday + kDay, 1003, 1006, 1002, 1005.25, 0}};
const std::string kHeader = "date,open,high,low,close,volume\n";
const std::string kRows =
    "2022-03-14,1002.5,1004,1001,1003,7000\n2022-03-15,1003,1006,1002,1005.25,0\n";

class Import : public testing::Test {
 protected:
  Imported all_of(const std::string& text) {
    return import_bars(std::vector{scratch.write("bars.csv", text)}, settings);
  }
  std::vector<Bar> bars_of(const std::string& text) {
    return all_of(text).market.series.at(0).bars;
  }
  std::string refusal(const std::string& text) {
    return refusal_of([&] { all_of(text); });
  }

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

  std::vector<std::string> warnings_of(const std::function<void(int, Bar&)>& change) {
    std::string text = "time,open,high,low,close,volume,leak,next,honest\n";
    std::vector<Bar> bars = random_series("", 1500, 1).bars;
    for (int i = 0; i < 1500; ++i) change(i, bars[i]);
    for (int i = 1; i + 1 < 1500; ++i) {
      const Bar& bar = bars[i];
      text += fmt::format("{},{},{},{},{},{},{},{},{}\n", bar.time, bar.open, bar.high, bar.low,
                          bar.close, bar.volume, bars[i + 1].close > bar.close, bars[i + 1].close,
                          bar.close / bars[i - 1].close);
    }
    return all_of(text).warnings;
  }

  Scratch scratch;
  ImportSettings settings;
};

TEST_F(Import, KeepsSymbolsThatLookLikeSomethingElse) {
  for (const std::string symbol : {"#AAPL", "Total", "7203.T"}) {
    const std::string rows = fmt::format(
        "{0},2022-03-14,1.5\n{0},2022-03-15,2.5\n6758.T,2022-03-14,3.5\n6758.T,2022-03-15,4.5\n{0},"
        "2022-03-16,3.5\n",
        symbol);
    for (const std::string& text :
         {rows, "# A comment, with, commas\nsymbol,date,close\n" + rows + "Total,,9\n"}) {
      std::map<std::string, std::size_t> bars;
      const Imported imported = all_of(text);
      for (const Series& series : imported.market.series) bars[series.symbol] = series.bars.size();
      EXPECT_EQ(bars, (std::map<std::string, std::size_t>{{symbol, 3}, {"6758.T", 2}})) << text;
    }
  }
}

TEST_F(Import, WarnsOfSymbolsSpeltAlmostAlikeAndOfTooFewBars) {
  EXPECT_THAT(
      all_of("symbol,date,close\nAAPL,2022-03-14,1.5\naapl,2022-03-15,1.6\n").warnings,
      ElementsAre(HasSubstr("all warm-up"), R"("AAPL" and "aapl" are taken for two symbols)"));
}

TEST_F(Import, AsksForTheDecimalMarkOfAnyColumnThatItUses) {
  EXPECT_THAT(refusal("date;close;ticker\n2022-03-14;1,234;7203.T\n"),
              HasSubstr("--decimal-comma"));
  settings.extra = "own";
  EXPECT_THAT(refusal("date;close;own\n2022-03-14;12;1,234\n"), HasSubstr("--decimal-comma"));
}

TEST_F(Import, ReadsOffsetsOfOneDigitAndNoSeventyFifthMinute) {
  EXPECT_THAT(times_of({"2022-03-14 10:00 GMT+5:30", "2022-03-15 10:00-5"}),
              ElementsAre("2022-03-14T04:30:00Z", "2022-03-15T15:00:00Z"));
  for (const char* clock : {"10:75", "10:00:75", "1075", "10:00+53", "10:00+05:75"}) {
    EXPECT_THAT(times_of({"2022-03-14 09:00", std::string("2022-03-14 ") + clock}),
                ElementsAre(HasSubstr("line 3: the time")));
  }
  settings.timezone = "-5:00";
  EXPECT_THAT(times_of({"2022-03-14 10:00"}), ElementsAre("2022-03-14T15:00:00Z"));
}

TEST_F(Import, ReadsEachKindOfLayout) {
  for (const std::string& text : {
           kHeader + kRows,
           kRows,
           "My bars, exported 2022-04-01\nperiod,2022-01-01,5\n\n" + kHeader + kRows +
               "\n,,,\nTotal,,,,,7000\nSource: us, 2022\n",
           "A title\n" + kRows,
           "\xEF\xBB\xBF" + kHeader + kRows + "\xEF\xBB\xBF" + kHeader + kRows,
           "# comment\n" + kHeader + kRows + "A title\n" + kHeader + kRows,
           "Price,Open,High,Low,Close,Volume\nTicker,T,T,T,T,T\nDate,,,,,\n" + kRows,
           ",AAPL.Open,AAPL.High,AAPL.Low,AAPL.Close,AAPL.Volume\n" + kRows,
           "Gmt time,1. open,2. high,3. low,4. close,5. volume\n" + kRows,
           "Data,Abertura,MÁXIMA,Mínima,Último,Vol.\n" + kRows,
           "2022-03-11,,,,,0\n" + kRows,
           std::string("unix,date,open,high,low,close,volume\n1647216000,44634,1002.5,1004,1001,"
                       "1003,7000\n1647302400,44635,1003,1006,1002,1005.25,0\n"),
           std::string("X,20220314,1002.5,1004,1001,1003,7000\nX,20220315,1003,1006,1002,1005.25,"
                       "0\nTotal,40440629,2005.5,2010,2003,2008.25,7000\n"),
           std::string("\xEF\xBB\xBF\"Close/Last\";VOLUME;Low;Prev Close;High;Open Price;Date;\r\n"
                       "\"1005,25\";-;1002;1;1006;1003;15.03.2022;\r\n;;;\r\n1.003;7K;1 "
                       "001;1;1.004,00;1.002,5;14.03.2022;"),
           std::string("sep=\t\r<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\r"
                       "2022.03.14\t00:00\t1002.5\t1004\t1001\t1003\t7000\t0\r2022.03.15\t00:"
                       "00\t1003\t1006\t1002\t1005.25\t0\t0\r"),
           std::string("X,20220314,000000,1002.5,1004,1001,1003,7000\nX,20220315,000000,1003,1006,"
                       "1002,1005.25,0\n"),
           std::string("1647216000000,1002.5,1004,1001,1003,7000,9,9,9\n1647302400000,1003,1006,"
                       "1002,1005.25,0,9,9,9\n"),
           kHeader + "\"Mar 14, 2022\",\"$1,002.50\",$1004,$1001,$1003,0.007M\n\"Mar 15, "
                     "2022\",1003,1006,1002,1005.25,\n",
       }) {
    EXPECT_EQ(refusal(text), "no error") << text;
    EXPECT_EQ(bars_of(text), kTwoBars) << text;
  }
}

TEST_F(Import, ColumnsNamesThemOutright) {
  const std::string rows =
      "2022-03-14,1001,1004,1002.5,1003,x,7000\n2022-03-15,1002,1006,1003,1005.25,x,0\n";
  EXPECT_THAT(refusal(rows), HasSubstr("probably the columns are in another order"));
  EXPECT_THAT(refusal("pvm,a,b,c1,d,e,f\n" + rows), HasSubstr("no column holds the close"));
  EXPECT_THAT(refusal("date,low,high,open,bid close,ask close,v\n" + rows),
              HasSubstr("could both be the close"));
  for (const char* columns :
       {"time,low,high,open,close,-,volume", "time=1,low=2,high=3,open=4,close=5,volume=7"}) {
    settings.columns = columns;
    EXPECT_EQ(bars_of(rows), kTwoBars);
    EXPECT_EQ(bars_of("pvm,a,b,c1,d,e,f\n" + rows), kTwoBars);
  }
  settings.columns = "Close=Bid Close";
  EXPECT_EQ(bars_of("date,low,high,open,bid close,ask close,v\n" + rows), kTwoBars);
}

TEST_F(Import, ClosesAloneMakeFlatBars) {
  for (const char* header : {"", "date,close\n", "observation_date,SP500\n"}) {
    const Market market = all_of(std::string(header) + "2022-03-14,5\n2022-03-15,.\n").market;
    EXPECT_TRUE(market.closes_only);
    EXPECT_THAT(market.series[0].bars, ElementsAre(Bar{kMonday, 5, 5, 5, 5, 0}));
  }
  EXPECT_THAT(refusal("date,open,close\n2022-03-14,4,5\n"), HasSubstr("or pass --closes-only"));
}

TEST_F(Import, ReadsEachKindOfTime) {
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

TEST_F(Import, TheWholeColumnSettlesItsFormat) {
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

TEST_F(Import, TimeFormatSettlesIt) {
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

TEST_F(Import, TimezoneFollowsTheClocks) {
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

TEST_F(Import, SymbolsComeFromAColumnAHeaderOrTheFiles) {
  const auto closes = [](const Imported& imported) {
    std::map<std::string, std::vector<double>> all;
    for (const Series& series : imported.market.series)
      std::ranges::transform(series.bars, std::back_inserter(all[series.symbol]), &Bar::close);
    return all;
  };
  const std::map<std::string, std::vector<double>> expected{{"A-1h", {1, 2}}, {"NA", {3}}};
  EXPECT_EQ(
      closes(all_of("Ticker,Date,Close\nNA,2022-03-14,3\nA-1h,2022-03-15,2\nA-1h,2022-03-14,1\n")),
      expected);
  const std::string wide = "Date,,\n2022-03-14,,1\n2022-03-15,3,2\n";
  EXPECT_EQ(closes(all_of("Price,Close,Close\nTicker,NA,A-1h\n" + wide)), expected);
  EXPECT_EQ(closes(all_of("Ticker,NA,A-1h\nPrice,Close,Close\n" + wide)), expected);
  EXPECT_EQ(closes(all_of("Price,Close,Close,Note\nTicker,NA,A-1h,x\nDate,,,\n2022-03-14,,1,"
                          "y\n2022-03-15,3,2,z\n")),
            expected);
  std::filesystem::create_directories(scratch / "all/NA");
  scratch.write("all/A-1h-2024-12.csv", "1735686000000,1\n");
  scratch.write("all/A-1h-2025-01.CSV", "1735689600000000,2\n");
  scratch.write("all/NA/2025-01.txt", "1735689600,3\n");
  scratch.write("all/._A.csv", "junk");
  EXPECT_EQ(closes(import_bars(std::vector{scratch / "all"}, settings)), expected);
}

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

TEST_F(Import, WarnsOfWhatLooksWrong) {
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
  settings.extra = "honest, LEAK,next";
  EXPECT_THAT(warnings_of([](int, Bar&) {}), ElementsAre(HasSubstr("\"leak\" is nearly the next"),
                                                         HasSubstr("\"next\" is nearly")));
}

TEST_F(Import, BlankExtrasTakeTheValueBefore) {
  settings.extra = "rsi";
  const Market market =
      all_of("date,close,RSI\n2022-03-16,1,\n2022-03-15,1,70\n2022-03-14,1,NaN\n").market;
  EXPECT_THAT(market.extra_names, ElementsAre("RSI"));
  EXPECT_THAT(market.series[0].extras, ElementsAre(0, 70, 70));
  EXPECT_THAT(refusal(kHeader + kRows), HasSubstr("--extra: no column is titled \"rsi\""));
}

TEST_F(Import, NamesTheLineAndCause) {
  const std::string start = kHeader + "2022-03-14,2,3,1,2,0\r\n";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "bars.csv: the file is empty"},
           {kHeader, "a header and no bars"},
           {"hello\n", "line 1: no line up to \"hello\" has a time and a price"},
           {std::string("\xFF\xFE"
                        "d\0a\0",
                        6),
            "UTF-16"},
           {"PK\3\4", "a zip archive or a workbook"},
           {"\x1F\x8B\x08", "gzip data is cut off"},
           {start + "2022-03-15,2,3",
            "line 3: 3 fields where there are 6 columns; is the file cut off?"},
           {start + "2022-0", "line 3: 1 fields"},
           {start + "2022-03-15,2,3,1,2,1,000", "line 3: 7 fields"},
           {start + "2022-03-15,2,3,1,NaN,0", "line 3: the close is \"NaN\""},
           {start + "2022-03-15,2,3,0,2,0", "line 3: a price is zero or negative"},
           {start + ",2,3,1,2,0", "line 3: the time \"\""},
           {start + "2022-03-15,\"2,3,1,2,0", "line 3: a quote is never closed"},
           {start + "oops\n2022-03-15,2,3,1,2,0", "line 3: \"oops\" stands among the bars"},
           {start + "\n2022-03-14,2,3,1,3,0", "bars.csv, line 4: two different bars"},
           {start + std::string(kMaxLineBytes + 1, '1'), "line 3: longer than the limit"},
           {"a" + std::string(kMaxColumns, ','), "line 1: more than the limit of 10000 columns"},
       }) {
    EXPECT_THAT(refusal(text), HasSubstr(cause));
  }
  std::string many = "symbol,time,close\n";
  for (std::size_t i = 0; i <= kMaxSymbols; ++i) many += fmt::format("S{},2022-03-14,1.5\n", i);
  EXPECT_THAT(refusal(many), HasSubstr("line 100002: more than the limit of 100000 symbols"));
}

}  // namespace
}  // namespace lockstep
