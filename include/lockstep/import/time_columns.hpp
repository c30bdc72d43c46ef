// Which columns say when a row is, going by a file's first rows.
#pragma once

#include <span>
#include <string>

#include "lockstep/import/columns.hpp"
#include "lockstep/import/time_survey.hpp"

namespace lockstep {

class TimeColumns {
 public:
  /// `symbols` is the index of the column of symbols, if there is one.
  TimeColumns(std::span<const Fields> rows, const std::string& format,
              int symbols = Columns::kAbsent)
      : rows_(rows), any_(format), symbols_(symbols) {}

  [[nodiscard]] bool holds_times(int column);
  /// Whether the column holds times of day.
  [[nodiscard]] bool holds_clocks(int column) const;
  /// Whether the column's times are bare dates, to which a clock would add.
  [[nodiscard]] bool wants_clock(int column);
  /// Whether a symbol has several rows for most of the column's values.
  [[nodiscard]] bool repeats(int column) const;
  /// Whether `finer` has whole times for the rows of which `column` has only the dates.
  [[nodiscard]] bool is_refined_by(int column, int finer);

 private:
  /// The cells that are not blank, nor a word of a note or a title.
  [[nodiscard]] std::vector<std::string_view> values_of(int column) const;

  std::span<const Fields> rows_;
  TimeSurvey any_;
  int symbols_;
};

}  // namespace lockstep
