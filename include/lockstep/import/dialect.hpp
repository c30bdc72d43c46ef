#pragma once

#include <functional>

#include <map>
#include "lockstep/import/columns.hpp"
#include "lockstep/import/time_reader.hpp"

namespace lockstep {

/// The lines below a header that are not read.
struct SkippedLines {
  std::int64_t notes = 0;  ///< Notes below the rows, or comments among them.
  std::int64_t holes = 0;  ///< Rows that lack a time or a symbol, or have nothing else.
  std::int64_t first_hole = 0;
  // The last row and its line, where no line break follows it.
  Fields open_row = {};
  std::int64_t open_line = 0;

  void add_hole(std::int64_t line) {
    if (holes++ == 0) first_hole = line;
  }
  /// Refuses a file with more than a few holes for its `rows`, since they then mean something.
  void check_holes(std::int64_t rows) const;
};

/// How one file is written.
struct Dialect {
  char separator = ',';
  std::int64_t first_line = 0;  ///< The number of the first line of bars.
  bool has_header = false;
  bool is_quoted = false;
  Fields titles;
  std::vector<Columns> columns;
  std::string time_format;
  /// The digits of the longest time of day, where those are digits alone.
  std::size_t clock_digits = 0;
  char decimal = '.';
  Fields header = {};     ///< The header as the file has it, which `titles` may differ from.
  std::string zone = {};  ///< The time zone of times that name none; empty for UTC.
  /// Titles say which price is which. Otherwise only their order does.
  bool has_titled_prices = false;
  std::int64_t lines_above = 0;  ///< Lines before the first row that are no part of the header.
  // The next three fields are for a table of other things than bars.
  /// Whether a line is a row. Any other line is a note or a comment.
  std::function<bool(const Fields&)> is_row = {};
  int second_time = Columns::kAbsent;
  std::size_t optional_fields = 0;  ///< How many fields a row may leave off its end.
  /// By line: the centuries to move times back, as `find_centuries` gives them.
  std::map<std::int64_t, int> centuries_back = {};
  bool is_frame = false;  ///< Its columns have types, and so no separator or decimal mark.

  /// A line's time as a TimeReader gives it, moved to the century that the file's order shows.
  [[nodiscard]] std::optional<Stamp> in_century(std::int64_t line,
                                                std::optional<Stamp> stamp) const;

  /// Reads a number, or NaN for a blank. It refuses any other text that is no number, which `what`
  /// names.
  [[nodiscard]] double number(const std::string& text, std::string_view what) const;

  /// Reads a value of a column that is kept for expressions. True and false are 1 and 0, and a
  /// blank or an infinity is NaN.
  [[nodiscard]] double value(const std::string& text, const std::string& title) const;

  /// The time of day in a column of its own, with the leading zeros that a spreadsheet drops.
  [[nodiscard]] std::string clock_of(const std::string& text) const;
  [[nodiscard]] std::string clock_in(const Fields& fields) const;

  /// Calls `use(line, fields)` for each row, for as long as it returns true.
  SkippedLines each_row(const TextFile& file,
                        const std::function<bool(std::int64_t, const Fields&)>& use) const;

  /// The columns that nothing reads.
  [[nodiscard]] std::vector<int> unused_columns() const;
  /// A column's title in quotes, or else its number.
  [[nodiscard]] std::string name_of(int column) const;
  /// Says how the file is written, for the import's summary.
  [[nodiscard]] std::string describe() const;
};

/// The separator, the header and the columns, from the top of the file.
Dialect find_layout(const TextFile& file, const ImportSettings& settings);

/// Says why a time cannot be read, and what would help.
[[noreturn]] void refuse_time(std::int64_t line, const std::string& text, const std::string& clock,
                              const Dialect& dialect);

/// Whether the text is blank, or a date that stands for never.
bool is_no_time(const std::string& text);

}  // namespace lockstep
