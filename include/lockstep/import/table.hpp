// A user's table of something other than bars. It may be written in any of the ways that bars may.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include <map>
#include "lockstep/data/bars.hpp"
#include "lockstep/import/dialect.hpp"
#include "lockstep/import/time_reader.hpp"
#include "lockstep/import/zone.hpp"

namespace lockstep {

struct TableColumn {
  enum Kind { kSymbols, kTimes, kNumbers, kWords };

  /// The titles to accept, as `plain_title` gives them, the best first. Symbols, and a column named
  /// time, also go by the titles that they have in a file of bars.
  std::vector<std::string> titles;
  Kind kind = kNumbers;
  bool is_required = true;
};

struct TableTime {
  std::int64_t time = 0;
  /// The date, where the time is written as a midnight and so may stand for its day.
  std::optional<std::int64_t> date;
};

class Table {
 public:
  /// A file without a header has the columns in this order. The last required one takes any title,
  /// if no other column is left. `symbols` tell a row from a note.
  Table(const std::filesystem::path& path, std::vector<TableColumn> columns,
        const SymbolIndex& symbols, const FormatSettings& formats);
  /// The titles beside a column of times, without reading on. They are empty where there is no such
  /// header.
  static std::vector<std::string> titles_beside_times(const std::filesystem::path& path,
                                                      const FormatSettings& formats);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  [[nodiscard]] bool has(std::size_t column) const { return places_[column] != Columns::kAbsent; }
  /// A column's title as the file has it. It is empty without a header.
  [[nodiscard]] const std::string& title(std::size_t column) const {
    return dialect_.titles[places_[column]];
  }
  /// The titles of the file's columns that are not asked for.
  [[nodiscard]] std::vector<std::string> other_titles() const;

  /// Adds warnings of `other_titles`, except the `expected` ones, and of the lines that were not
  /// read.
  void tell_of_unused(std::vector<std::string>& warnings,
                      std::span<const std::string> expected = {}) const;

  /// Calls `use` for each row. Rows without their time or symbol are passed over. An InputError of
  /// `use` gets the file's name and the line in front.
  void each_row(const std::function<void()>& use);
  // These methods read the current row. A column that the file lacks is blank.
  [[nodiscard]] std::int64_t line() const { return line_; }
  [[nodiscard]] const std::string& text(std::size_t column) const;
  [[nodiscard]] std::optional<double> number(std::size_t column) const;
  /// A number as a fraction, converted from any unit that the column's title names, such as
  /// percent.
  [[nodiscard]] std::optional<double> fraction(std::size_t column) const;
  [[nodiscard]] const Fields& fields() const { return *fields_; }
  /// Counts the row among the notes, of which `tell_of_unused` warns.
  void take_for_note() { ++skipped_.notes; }
  /// The times in the columns of `other_titles`, by title. A blank is left out, and anything else
  /// is none.
  [[nodiscard]] std::map<std::string, std::optional<std::int64_t>> other_times();
  /// A column's value in the current row, as `Dialect::value` reads it.
  [[nodiscard]] double value(std::size_t column) const {
    return dialect_.value(text(column), columns_[column].titles[0]);
  }
  [[nodiscard]] std::optional<TableTime> time(std::size_t column);

 private:
  /// Opens the file, and reads nothing.
  Table(const std::filesystem::path& path, std::vector<TableColumn> columns,
        const SymbolIndex& symbols, const std::string& zone, const std::string& encoding);

  [[nodiscard]] std::vector<int> other_places() const;
  void find_layout(const FormatSettings& formats);
  [[nodiscard]] bool match_titles(const Fields& titles, std::span<const Fields> below,
                                  const FormatSettings& formats);
  [[nodiscard]] bool fits_in_order(const Fields& row, const FormatSettings& formats,
                                   bool takes_any_symbol) const;
  [[nodiscard]] bool begins_rows(std::span<const Fields> rows, const FormatSettings& formats) const;
  void describe_columns(std::span<const Fields> rows, const FormatSettings& formats);
  [[nodiscard]] bool is_row(const Fields& fields) const;

  std::filesystem::path path_;
  std::vector<TableColumn> columns_;
  const SymbolIndex& symbols_;
  std::unique_ptr<TextFile> file_;
  Dialect dialect_;
  std::vector<int> places_;    ///< The index in the file of each of `columns_`.
  std::vector<double> units_;  ///< By place: the `parts_in_one` of its title.
  Zone zone_;
  TimeReader times_{"ymd"};
  SkippedLines skipped_;
  std::int64_t line_ = 0;
  const Fields* fields_ = nullptr;
};

/// A table that is imported beside bars. Their formats are for it too only where it needs them.
std::unique_ptr<Table> open_beside_bars(const std::filesystem::path& path,
                                        const std::vector<TableColumn>& columns,
                                        const SymbolIndex& symbols, const FormatSettings& formats);

}  // namespace lockstep
