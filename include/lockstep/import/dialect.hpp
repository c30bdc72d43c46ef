#pragma once

#include <functional>

#include "lockstep/import/columns.hpp"

namespace lockstep {

/// How one file is written.
struct Dialect {
  char separator = ',';
  std::int64_t first_line = 0;  ///< Of the bars.
  bool has_header = false;
  bool is_quoted = false;
  Fields titles;
  std::vector<Columns> columns;
  std::string time_format;
  std::size_t clock_digits = 0;  ///< Of the longest time of day, where those are digits alone.
  char decimal = '.';
  // These are for a table of other things than bars.
  std::function<bool(const Fields&)> is_row = {};  ///< Any other line is a note or a comment.
  int second_time = Columns::kAbsent;
  std::size_t optional_fields = 0;  ///< That a row may leave off its end.

  /// Refuses a text that is none. `what` names it.
  [[nodiscard]] double number(const std::string& text, std::string_view what) const;

  /// Of a column for expressions. True and false are 1 and 0, and a blank or an infinity is NaN.
  [[nodiscard]] double value(const std::string& text, const std::string& title) const;

  /// The time of day in a column of its own, with the leading zeros that a spreadsheet drops.
  [[nodiscard]] std::string clock_in(const Fields& fields) const;

  /// Calls `use(line, fields)` for each row of bars, for as long as it returns true. Notes below
  /// them, and the header where it repeats, are passed over; it returns the number of notes.
  std::int64_t each_row(const TextFile& file,
                        const std::function<bool(std::int64_t, const Fields&)>& use) const;

  /// For the summary.
  [[nodiscard]] std::string describe() const;
};

/// The separator, the header and the columns, from the top of the file.
Dialect find_layout(const TextFile& file, const ImportSettings& settings);

/// Says why a time cannot be read, and what would help.
[[noreturn]] void refuse_time(std::int64_t line, const Fields& fields, const Dialect& dialect,
                              int column);

/// Blank, or a date that stands for never.
bool is_no_time(const std::string& text);

}  // namespace lockstep
