#include "lockstep/core/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>
#include <vector>
#include "lockstep/core/events.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kLongestQuote = 60;

/// The start of a text that is short enough to quote. It never ends inside a character.
std::string_view start_of(std::string_view text) {
  std::size_t end = std::min(text.size(), kLongestQuote);
  const auto is_continuation = [&] { return end < text.size() && (text[end] & 0xC0) == 0x80; };
  for (int back = 0; back < 3 && is_continuation(); ++back) --end;
  return text.substr(0, end);
}

template <class Number>
std::optional<Number> parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < to.size(); ++j) {
      const std::size_t replace = diagonal + (letter == to[j] ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replace, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void warn(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) tell_warning(warning);
}

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, {},
                            [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
}

std::optional<double> parse_real(std::string_view text) {
  const auto value = parse<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse<std::int64_t>(text);
}

std::string quote(std::string_view text) {
  return fmt::format("{:?}{}", start_of(text), text.size() > kLongestQuote ? "..." : "");
}

std::string csv_field(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_formula = first != std::string_view::npos &&
                          std::string_view("=+-@").find(text[first]) != std::string_view::npos;
  std::string field(is_formula ? "'" : "");
  field += text;
  if (field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  return fmt::format("\"{}\"", boost::replace_all_copy(field, "\"", "\"\""));
}

std::vector<std::string> split_list(const std::string& list, char separator) {
  std::vector<std::string> items;
  if (!list.empty())
    boost::split(items, list, [separator](char letter) { return letter == separator; });
  for (std::string& item : items) boost::trim(item);
  return items;
}

std::optional<Bytes> parse_bytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789.e"), text.size());
  const std::optional<double> number = parse_real(text.substr(0, digits));
  std::string unit = boost::to_upper_copy(std::string(text.substr(digits)));
  std::erase(unit, ' ');
  double scale = 1;
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    const bool matches = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
    if (matches && number && *number * scale < 1e18)
      return Bytes{static_cast<std::size_t>(*number * scale)};
    scale *= 1024;
  }
  return std::nullopt;
}

std::string bytes_text(std::size_t count) {
  const auto bytes = static_cast<double>(count);
  if (bytes >= 0x1p30) return fmt::format("{:.1f} GiB", bytes / 0x1p30);
  if (bytes >= 0x1p20) return fmt::format("{:.1f} MiB", bytes / 0x1p20);
  return bytes >= 0x1p10 ? fmt::format("{:.1f} KiB", bytes / 0x1p10) : fmt::format("{} B", count);
}

std::string did_you_mean(std::string_view word, std::span<const std::string> candidates,
                         std::string_view prefix) {
  const auto plain = [](std::string_view text) {
    return boost::to_lower_copy(std::string(start_of(text)));
  };
  const std::string wanted = plain(word);
  // Two letters that have changed places are two edits.
  const std::size_t most = wanted.size() < 4 ? 1 : std::max<std::size_t>(wanted.size() / 3, 2);
  std::multimap<std::size_t, std::string_view> near;
  for (const std::string& candidate : candidates) {
    const std::string other = plain(candidate);
    const std::size_t edits = edit_distance(wanted, other);
    const bool is_part =
        wanted.size() >= 4 && (other.starts_with(wanted) || other.ends_with(wanted));
    if ((edits <= most && edits < other.size()) || is_part) near.emplace(edits, candidate);
  }
  if (near.empty()) return "";
  const std::string shown = quote(near.begin()->second);
  const bool is_plain = shown.size() == near.begin()->second.size() + 2;
  return fmt::format("; did you mean {}{}?", prefix, is_plain ? near.begin()->second : shown);
}

std::string first_few(std::span<const std::string> items) {
  const std::size_t shown = std::min<std::size_t>(items.size(), 10);
  return fmt::format("{}{}", fmt::join(items.first(shown), ", "),
                     shown < items.size() ? fmt::format(" and {} more", items.size() - shown) : "");
}

}  // namespace lockstep
