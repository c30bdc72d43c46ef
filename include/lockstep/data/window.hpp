#pragma once

#include <limits>
#include <span>
#include <vector>

#include "lockstep/core/shard.hpp"

namespace lockstep {

/// Some rows of one symbol.
struct SymbolRows {
  int symbol = 0;
  Range rows;
};

/// The rows that have these positions, where all of `parts` are counted end to end.
std::vector<SymbolRows> rows_at(std::span<const SymbolRows> parts, Range positions);
std::int64_t count_rows(std::span<const SymbolRows> parts);

/// Some rows of one of several parts, small enough to be one thread's task.
struct RowBlock : SymbolRows {
  /// The index of the block's first row, with all the parts counted end to end.
  std::int64_t position = 0;
  bool ends_part = false;
};

std::vector<RowBlock> cut_into_blocks(std::span<const SymbolRows> parts, std::int64_t most_rows);

/// How the symbols of a window move through time.
enum class Clock {
  /// Each symbol goes from its own bar to its next, and needs two bars to trade between.
  kBySymbol,
  kShared,  ///< All symbols decide at the same times, so one with a single bar takes part too.
};

/// A stretch of time across all symbols.
struct Window {
  /// Each symbol's rows, less warm-up. Unless the clock is shared, a symbol with one bar has none.
  std::vector<Range> rows;
  double bars_per_year = 0;
  /// The times that the window spans. Without /time, a row's time is its index in its symbol.
  Range period = {};
  /// The rows of the benchmark symbol, where there is one. It is not traded.
  SymbolRows benchmark = {};

  [[nodiscard]] std::int64_t bars() const { return count_rows(parts()); }
  /// The symbols that have rows.
  [[nodiscard]] std::vector<SymbolRows> parts() const;

  /// Takes in a later window, and all the bars between the two.
  void extend(const Window& later);
};

inline constexpr Range kAllTimes{std::numeric_limits<std::int64_t>::min(),
                                 std::numeric_limits<std::int64_t>::max()};

}  // namespace lockstep
