// The rows that a forecaster learns from, as they come from a file: a piece at a time, in several
// threads.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include <optional>
#include "lockstep/core/portable.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/core/shared_array.hpp"

namespace lockstep {

/// The codes of this many rows fill whole words at any width.
inline constexpr int kRowUnit = 64;

/// How many rows one thread reads at a time, so that they stay in its cache while it uses them.
int rows_in_a_piece(int columns);

/// Some rows and columns of a table in a device's memory.
struct DeviceRows {
  const float* table = nullptr;
  int width = 0;  ///< The values in a row of `table`.
  const std::int32_t* table_rows = nullptr;
  const std::int32_t* table_columns = nullptr;
  int columns = 0;

  [[nodiscard]] LOCKSTEP_HD float at(int row, int column) const {
    return table[std::int64_t{table_rows[row]} * width + table_columns[column]];
  }
};

/// A rank's rows: its share of the training rows, and after them its share of the validation rows,
/// which trees are applied to and never learn from.
struct RowSource {
  /// Each row is read once to find the cuts or the scaling, and once more to bin or to scale it.
  enum class Pass { kSurvey, kUse };
  using UsePiece = std::function<void(int thread, Range rows, std::span<const float> values)>;

  int columns = 0;
  int count = 0;
  Range training;  ///< This rank's share of the training rows of all ranks.
  std::int64_t all_training = 0;
  /// Reads features row by row, in any thread. Values are finite or NaN, and categories are whole.
  std::function<SharedArray<float>(Range rows, Pass pass)> read;
  /// The rows in device memory, where a lone rank has them there. No column is then categorical.
  std::optional<DeviceRows> on_device = {};

  /// How many rows all threads share out at a time.
  [[nodiscard]] int rows_at_once() const;
  /// How many rows, over all ranks, the cuts are found from.
  [[nodiscard]] std::int64_t rows_sampled() const;
  /// Reads `rows` in pieces and calls `use` on each. Returns the threads' mean seconds of reading.
  [[nodiscard]] double each_piece(int threads, Range rows, Pass pass, const UsePiece& use) const;
};

}  // namespace lockstep
