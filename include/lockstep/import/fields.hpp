#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

inline constexpr std::size_t kMaxColumns = 10'000;

using Fields = std::vector<std::string>;

/// Without the empty fields at its end.
std::size_t filled_width(const Fields& row);

/// Takes those off a header's end that have neither a title nor values.
void drop_empty_columns(Fields& titles, std::span<const Fields> rows);

/// Empty outside the row.
inline std::string_view cell(const Fields& row, int column) {
  return column >= 0 && column < std::ssize(row) ? std::string_view(row[column]) : "";
}

/// Splits a line of CSV, and trims the fields. It stops at one more than kMaxColumns. False where a
/// quote is never closed.
bool split_line(std::string_view line, char separator, Fields& fields);

}  // namespace lockstep
