#pragma once

#include <filesystem>
#include <vector>

#include "lockstep/trees/cuts.hpp"

namespace lockstep::inline support {

struct MadeTable {
  int columns = 0;
  std::vector<float> values;
  std::vector<float> labels;
  std::vector<float> weights;

  [[nodiscard]] int rows() const { return static_cast<int>(values.size()) / columns; }
  [[nodiscard]] float at(int row, int column) const {
    return values[std::size_t{1} * row * columns + column];
  }
  /// All rows are for training. It refers to this table.
  [[nodiscard]] RowSource source() const;
  void write(const std::filesystem::path& path) const;
};

/// Column 0 has 9 categories, 1 has 3, 2 is constant, 3 is all missing, 4 has two values and 5
/// eleven; the rest are normal. The labels are 0, 1 and 2, and depend on several columns.
MadeTable mixed_table(int rows, int columns, double missing_share);

}  // namespace lockstep::inline support
