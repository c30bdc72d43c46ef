#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>

#include "lockstep/import/fields.hpp"
#include "support/importing.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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
           {"\x80\x05\x95", "a Python pickle"},
           {"\x1F\x8B\x08", "gzip data is cut off"},
           {start + "2022-03-15,2,3",
            "line 3: 3 fields where there are 6 columns; is the file cut off?"},
           {start + "2022-0", "line 3: 1 fields"},
           {start + "2022-03-15,2,3,1,2,1,000", "line 3: 7 fields"},
           {start + "2022-03-15,2,3,1,inf,0", "line 3: the close is \"inf\""},
           {start + "2022-03-15,2,3,-1,2,0", "line 3: a price is zero or negative"},
           {start + ",2,3,1,2,0", "line 3: it lacks its time"},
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
