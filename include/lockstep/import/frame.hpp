// A table whose columns have types, as lockstep-arrow writes a Parquet file, a Feather file or a
// DataFrame. docs/formats.md has its layout.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/import/fields.hpp"
#include "lockstep/import/frame_format.hpp"
#include "lockstep/import/time_reader.hpp"
#include "lockstep/import/zone.hpp"

namespace lockstep {

/// Goes through a frame's rows. As in a CSV file, the titles are line 1.
class Frame {
 public:
  static constexpr std::int64_t kFirstRowsLine = 2;
  static bool is_frame(const std::filesystem::path& path);

  explicit Frame(const std::filesystem::path& path);

  /// Moves to the row on this line. False past the last row.
  bool go_to(std::int64_t line);
  /// The titles, or the row in hand, as CSV in which every number keeps its bits.
  [[nodiscard]] std::string line_text(bool of_titles) const;

  // A column's value in the current row, as text.
  [[nodiscard]] std::string text(int column) const;
  /// The current row's number, or none unless the column holds numbers. A missing one is NaN.
  [[nodiscard]] std::optional<double> number(int column) const;
  /// The current row's time, or none where it is missing or the column does not hold times.
  [[nodiscard]] std::optional<Stamp> stamp(int column) const;

 private:
  /// A column, with one block of its values.
  struct Column {
    std::int64_t kind = kFrameReals;
    std::vector<std::string> words;
    /// The zone of a column whose times are in UTC. It remembers its latest offset.
    mutable Zone zone;
    std::vector<double> reals;
    std::vector<std::int64_t> integers;  ///< The values of every kind of column but reals.
  };

  Hdf5File file_;
  Fields titles_;
  std::vector<Column> columns_;
  std::int64_t rows_;
  Range block_;
  std::size_t place_ = 0;  ///< The current row's index in the block.
};

}  // namespace lockstep
