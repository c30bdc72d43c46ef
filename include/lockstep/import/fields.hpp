#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

inline constexpr std::size_t kMaxColumns = 10'000;

using Fields = std::vector<std::string>;

/// The number of fields in a row, without the empty ones at its end.
std::size_t filled_width(const Fields& row);

/// Takes the columns that have neither a title nor values off a header's end.
void drop_empty_columns(Fields& titles, std::span<const Fields> rows);

/// A row's field, or empty for a column outside the row.
inline std::string_view cell(const Fields& row, int column) {
  return column >= 0 && column < std::ssize(row) ? std::string_view(row[column]) : "";
}

/// Splits a line of CSV, and trims the fields. It stops at one more than kMaxColumns. False where a
/// quote is never closed.
bool split_line(std::string_view line, char separator, Fields& fields);

}  // namespace lockstep
