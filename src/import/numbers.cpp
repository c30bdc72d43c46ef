#include "lockstep/import/numbers.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <string>
#include <vector>

#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kLongestNumber = 80;
constexpr std::array kCurrencies{"US$", "R$", "C$", "A$",  "HK$", "$",   "€",   "£",  "¥",
                                 "₹",   "₩",  "₽",  "USD", "EUR", "GBP", "CHF", "JPY"};
/// No-break spaces and apostrophes separate thousands as spaces do.
constexpr std::array kSpaces{"\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "'", "’"};

void strip_currency(std::string& text) {
  boost::trim(text);
  for (const std::string_view sign : kCurrencies) {
    if (text.starts_with(sign)) text.erase(0, sign.size());
    if (text.ends_with(sign)) text.resize(text.size() - sign.size());
  }
  boost::trim(text);
}

/// The first group has up to three digits, and the last three. Those between have three, or in
/// India two.
bool join_thousands(std::string& whole, char separator) {
  std::vector<std::string> groups;
  boost::split(groups, whole, [separator](char c) { return c == separator || c == ' '; });
  if (groups.size() == 1) return true;
  const bool fits =
      !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
      groups.back().size() == 3 &&
      std::all_of(groups.begin() + 1, groups.end() - 1, [&](const std::string& group) {
        return group.size() == 3 || (group.size() == 2 && separator == ',');
      });
  whole = boost::join(groups, "");
  return fits;
}

}  // namespace

std::optional<double> parse_number(std::string_view text, char decimal) {
  if (const auto plain = decimal == '.' ? parse_real(text) : std::nullopt) return plain;
  if (text.empty() || text.size() > kLongestNumber) return std::nullopt;
  std::string rest(text);
  for (const char* space : kSpaces) boost::replace_all(rest, space, " ");
  boost::replace_first(rest, "−", "-");
  if (rest.starts_with('(') && rest.ends_with(')'))
    rest = std::string(1, '-').append(rest, 1, rest.size() - 2);
  strip_currency(rest);
  const bool is_negative = rest.starts_with('-');
  if (is_negative || rest.starts_with('+')) rest.erase(0, 1);
  strip_currency(rest);
  // The suffix becomes an exponent, so that 1.04M is exactly 1040000.
  std::string exponent;
  if (const std::size_t suffix =
          rest.empty() ? std::string::npos : std::string_view("%kKmMbBtT").find(rest.back());
      suffix != std::string::npos) {
    exponent = std::array{"e-2", "e3", "e6", "e9", "e12"}.at((suffix + 1) / 2);
    rest.pop_back();
    boost::trim(rest);
    // 7203.T is a ticker.
    if (rest.ends_with('.') || rest.ends_with(',')) return std::nullopt;
  }
  const std::size_t mark = std::min(rest.find(decimal), rest.size());
  std::string whole = rest.substr(0, mark);
  const bool has_other_mark = rest.find(decimal == '.' ? ',' : '.', mark) != std::string::npos;
  const bool is_grouped = whole.find_first_of("., ") != std::string::npos;
  if (has_other_mark || rest.starts_with('-') ||
      (is_grouped && whole.find_first_of("eE") != std::string::npos) ||
      !join_thousands(whole, decimal == '.' ? ',' : '.')) {
    return std::nullopt;
  }
  if (mark < rest.size()) whole.append(".").append(rest, mark + 1);
  const std::optional<double> size = parse_real(whole + exponent);
  return size && is_negative ? -*size : size;
}

std::optional<double> parse_ratio(const std::string& text, char decimal) {
  for (const std::string_view sign : {":", "/", "-for-", " for "}) {
    const std::size_t at = text.find(sign);
    if (at == std::string::npos) continue;
    const std::optional<double> more = parse_number(text.substr(0, at), decimal);
    const std::optional<double> fewer = parse_number(text.substr(at + sign.size()), decimal);
    return more && fewer > 0 ? std::optional(*more / fewer.value_or(1)) : std::nullopt;
  }
  return parse_number(text, decimal);
}

bool looks_like_number(std::string_view text) {
  return parse_number(text, '.') || parse_number(text, ',');
}

bool is_blank(std::string_view text) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"",     "-",    "--",       "—",       "–",       ".",     "null",
       "none", "na",   "n/a",      "nan",     "-nan",    "nat",   "<na>",
       "\\n",  "#n/a", "#n/a n/a", "#value!", "#div/0!", "#num!", "#ref!"});
  return (text.empty() || text[0] < '0' || text[0] > '9') &&
         std::ranges::any_of(kWords, [&](std::string_view word) { return is_word(text, word); });
}

bool has_currency(std::string text) {
  std::erase_if(text, [](char letter) {
    return std::string_view("()+- ").find(letter) != std::string_view::npos;
  });
  const std::size_t size = text.size();
  strip_currency(text);
  return text.size() < size;
}

}  // namespace lockstep
