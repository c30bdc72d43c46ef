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

  /// False past the last row.
  bool go_to(std::int64_t line);
  /// The titles, or the row in hand, as CSV in which every number keeps its bits.
  [[nodiscard]] std::string line_text(bool of_titles) const;

  // Of the row in hand.
  [[nodiscard]] std::string text(int column) const;
  /// Nothing unless the column holds numbers. A missing one is NaN.
  [[nodiscard]] std::optional<double> number(int column) const;
  /// Nothing unless the column holds times, and this one is there.
  [[nodiscard]] std::optional<Stamp> stamp(int column) const;

 private:
  /// With a block of its values.
  struct Column {
    std::int64_t kind = kFrameReals;
    std::vector<std::string> words;
    mutable Zone zone;  ///< Of times in UTC. It remembers its latest offset.
    std::vector<double> reals;
    std::vector<std::int64_t> integers;  ///< Of all the other kinds.
  };

  Hdf5File file_;
  Fields titles_;
  std::vector<Column> columns_;
  std::int64_t rows_;
  Range block_;
  std::size_t place_ = 0;  ///< Of the row in hand, in the block.
};

}  // namespace lockstep
