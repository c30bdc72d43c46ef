#include "lockstep/import/titles.hpp"
#include "lockstep/core/text.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>

namespace lockstep {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kLongestTitle = 60;

/// The best first.
const Words& usual_names(Role role) {
  static const std::array<Words, kRoles> names{
      split_list(
          "timestamputc datetimeutc timeutc dateutc unix unixtimestamp unixtime epoch timestamp "
          "datetime opentime starttime gmttime tsevent windowstart date tradedate dtyyyymmdd data "
          "datum fecha time localtime ts t dt indexlevel closetime 日期 交易日期 日付 날짜 时间",
          ' '),
      split_list("clock time timestamp hora zeit uhrzeit heure ora hour 时间 時刻", ' '),
      split_list("symbol ticker tic sym instrument pair tscode code asset stock name 代码 股票代码",
                 ' '),
      split_list("open o opening abertura apertura eröffn eröffnung erster ouv ouverture 开盘 "
                 "开盘价 始値 시가",
                 ' '),
      split_list("high h hi max máxima máximo hoch plushaut massimo 最高 最高价 高値 고가", ' '),
      split_list("low l lo min mínima mínimo tief plusbas minimo 最低 最低价 安値 저가", ' '),
      split_list("close closelast c closing fechamento cierre schluss schlusskurs clôture chiusura "
                 "last último ultimo zuletzt dernier price settle 收盘 收盘价 終値 종가",
                 ' '),
      split_list("adjclose adjustedclose closeadj closeadjusted adjusted adjcp", ' '),
      split_list("volume vol v volumen realvolume tickvol tickvolume volumefrom sharestraded "
                 "成交量 出来高 거래량",
                 ' '),
      split_list("spread", ' '),
      split_list("funding", ' '),
      split_list("factor", ' '),
      split_list("adjfactor adjustmentfactor adjustfactor cumadjfactor 复权因子", ' '),
      split_list("dividend dividends divcash dividendamount exdividend cashdividend divamt", ' '),
      split_list("split splits stocksplits stocksplit splitfactor splitratio splitcoefficient",
                 ' '),
      split_list("contract contractcode contractmonth", ' '),
      split_list("delistingreturn dlret delret delistreturn delistingret", ' ')};
  return names.at(role);
}

bool has_any(const Words& words, const Words& wanted) {
  return std::ranges::find_first_of(words, wanted) != words.end();
}

// They are parted also where a capital follows a small letter.
Words all_words_of(const std::string& title) {
  Words words{""};
  unsigned char before = 0;
  for (const unsigned char letter :
       boost::replace_all_copy(title.substr(0, kLongestTitle), "\xC2\xA0", " ")) {
    const bool is_letter = std::isalpha(letter) != 0 || letter > 127;
    if (!is_letter || (std::isupper(letter) != 0 && std::islower(before) != 0))
      words.emplace_back();
    // In UTF-8, the capitals from À to Þ lie as far from their small letters as A does from a.
    const bool is_accented = before == 0xC3 && letter < 0x9F;
    if (is_letter)
      words.back() += static_cast<char>(is_accented ? letter + 32 : std::tolower(letter));
    before = letter;
  }
  std::erase(words, "");
  return words;
}

double unit_of_word(const std::string& word) {
  if (word == "pct" || word == "percent" || word == "percentage") return 100;
  return word == "bp" || word == "bps" ? 10'000 : 1;
}

}  // namespace

double parts_in_one(const std::string& title) {
  double parts = title.find('%') != std::string::npos ? 100 : 1;
  for (const std::string& word : all_words_of(title)) parts = std::max(parts, unit_of_word(word));
  return parts;
}

std::string without_unit(const std::string& title) {
  Words words = words_of(title);
  std::erase_if(words,
                [](const std::string& word) { return word == "in" || unit_of_word(word) != 1; });
  return boost::join(words, "");
}

Words words_of(const std::string& title) {
  Words words = all_words_of(title);
  if (words.size() > 1)
    std::erase_if(words, [](const std::string& word) { return word == "price" || word == "px"; });
  return words;
}

std::string plain_title(const std::string& title) { return boost::join(words_of(title), ""); }

int title_fit(const std::string& title, Role role) {
  const Words& names = usual_names(role);
  // A number at the end makes it another column, as close_30 or vol20 are.
  const bool is_numbered =
      !title.empty() && std::isdigit(static_cast<unsigned char>(title.back())) != 0;
  if (is_numbered) return kNoFit;
  if (const auto name = std::ranges::find(
          names, role == kDelistingReturn ? without_unit(title) : plain_title(title));
      name != names.end())
    return static_cast<int>(name - names.begin());
  // A title may hold its word among others, as AAPL.Close or Close (USD) do.
  static const Words others{"prev",   "previous", "pre",  "next", "change", "pct",
                            "return", "interest", "week", "sma",  "ema",    "ma",
                            "taker",  "quote",    "diff", "lag"};
  const Words words = words_of(title);
  if (has_any(words, others) || words.size() > 3 || role == kSymbol || role >= kFactor)
    return kNoFit;
  const bool is_time = has_any(words, {"date", "time", "timestamp", "datetime"});
  const bool is_adjusted = has_any(words, {"adj", "adjusted"});
  bool fits = !is_time && !is_adjusted && has_any(words, {names[0]});
  if (role == kTime) fits = is_time;
  if (role == kClock) fits = has_any(words, {"time"}) && !has_any(words, {"date", "close", "end"});
  if (role == kAdjusted)
    fits = is_adjusted && (words.back() == "adjusted" || has_any(words, {"close"}));
  return fits ? kLooseFit : kNoFit;
}

}  // namespace lockstep
