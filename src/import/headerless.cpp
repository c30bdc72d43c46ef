#include "lockstep/import/headerless.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_columns.hpp"

namespace lockstep {
namespace {

/// An adjusted close moves with the close, as no volume does.
bool follows_close(std::span<const Fields> rows, int close) {
  const auto ratio = [&](const Fields& row) {
    return parse_real(cell(row, close + 1)).value_or(0) / parse_real(cell(row, close)).value_or(1);
  };
  const auto changes = std::ranges::count_if(
      rows, [&](const Fields& row) { return !(std::abs(ratio(row) / ratio(rows[0]) - 1) < 0.05); });
  return rows.size() > 2 && ratio(rows[0]) < 1.001 && changes < std::ssize(rows) / 3;
}

}  // namespace

Fields usual_titles(std::span<const Fields> rows, const std::string& time_format) {
  // A row with a price missing or spoilt is no guide.
  const Fields& first = *std::ranges::max_element(
      rows.first(std::min<std::size_t>(rows.size(), 5)), {}, [&](const Fields& row) {
        return row.size() == rows[0].size() ? std::ranges::count_if(row, looks_like_number) : 0;
      });
  Fields titles;
  if (!TimeSurvey(time_format).fits(first[0]))
    titles.emplace_back(looks_like_number(first[0]) ? "" : "symbol");
  titles.emplace_back("date");
  const auto at = static_cast<int>(titles.size());
  const auto numbers_from = [&](int column) {
    return std::find_if_not(first.begin() + std::min<std::size_t>(column, first.size()),
                            first.end(), looks_like_number) -
           first.begin() - column;
  };
  // Six digits could be a price, but then the next three would be like it.
  const double next = parse_real(cell(first, at + 1)).value_or(1);
  const bool is_unlike_prices =
      cell(first, at).starts_with('0') ||
      std::abs(std::log(parse_real(cell(first, at)).value_or(0) / next)) > 0.5;
  TimeColumns top(rows, time_format, titles[0] == "symbol" ? 0 : Columns::kAbsent);
  // Or a volume, which unlike a clock changes from one daily bar to the next.
  const bool acts_as_clock =
      top.repeats(at - 1) || TimeColumns(rows, time_format).repeats(at) || rows.size() < 3;
  const bool is_compact = is_digits(cell(first, at)) && numbers_from(at) > 4 && is_unlike_prices &&
                          acts_as_clock && top.wants_clock(at - 1);
  if ((is_compact || !looks_like_number(cell(first, at))) && top.holds_clocks(at))
    titles.emplace_back("time");
  const std::int64_t numbers = numbers_from(static_cast<int>(titles.size()));
  if (numbers != 1 && numbers < 4)
    throw InputError(
        fmt::format("there is no header, and the layout is not a usual one; {}", kNameThem));
  if (numbers >= 4) titles.insert(titles.end(), {"open", "high", "low"});
  titles.emplace_back("close");
  if (numbers == 6 && follows_close(rows, static_cast<int>(titles.size()) - 1))
    titles.emplace_back("adjusted");
  if (numbers >= 5) titles.emplace_back("volume");
  titles.resize(first.size());
  return titles;
}

}  // namespace lockstep
