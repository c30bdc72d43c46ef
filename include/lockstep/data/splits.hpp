#pragma once

#include <optional>
#include <span>
#include "lockstep/data/bars.hpp"

namespace lockstep {

/// A jump in price that looks like a stock split which was not adjusted for.
struct SuspectedSplit {
  double from = 0;
  double to = 0;
  /// The jump is from the open to the close, and not from the close before to the open.
  bool is_inside_bar = false;

  /// A move of less than this natural logarithm is calm beside the jump.
  [[nodiscard]] double calm_move() const;
};

/// How many bars from a jump on are read to tell whether it came amid calm.
inline constexpr int kBarsAfterSplit = 20;

/// Whether a close over the one before is far enough from 1 for a split.
inline bool could_be_split(double ratio) { return ratio > 1.2 || ratio < 1 / 1.2; }

/// A split is a jump by a factor near 1.5 or above 1.85, amid calm; a real crash is followed by
/// wide bars. `bar` is an index into `bars`.
std::optional<SuspectedSplit> suspected_split(std::span<const Bar> bars, std::size_t bar);

/// The size of the log return between two prices.
double size_of_move(double from, double to);

}  // namespace lockstep
