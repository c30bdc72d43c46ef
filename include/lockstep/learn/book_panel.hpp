// A training window, laid out for playing many episodes of one account.
#pragma once

#include <cstdint>
#include <vector>
#include "lockstep/core/portable.hpp"
#include "lockstep/core/shard.hpp"

namespace lockstep {

/// One symbol at one time, as an allocator's training account trades it. Amounts are over the
/// equity at that time's close, and what they gain is until the next time.
struct BookCell {
  // As in TargetMap. The size is 0 where the symbol is not eligible, and so has no score.
  float size = 0;
  float base = 0;
  float band = 0;
  /// The weight's range. It is empty where the symbol is halted, and keeps what it holds.
  float low = 0;
  float high = 0;
  /// The most that the next bar fills. Both are 0 where there is none.
  float most_bought = 0;
  float most_sold = 0;
  float buying = 0;   ///< The cost of a purchase.
  float selling = 0;  ///< The cost of a sale.
  float impact = 0;   ///< Times the square of a fill.
  // The gains on what is held before the fill and after it, and what a short position pays beside
  // those.
  float gain_before = 0;
  float gain_after = 0;
  float borrowing_before = 0;
  float borrowing_after = 0;
  float carried = 0;  ///< The next close over this one; 0 where the position ends there.

  [[nodiscard]] LOCKSTEP_HD bool is_halted() const { return low > high; }
};

/// Consecutive times of a market, each with the same count of *columns*. A symbol keeps a column
/// for as long as it may be held.
struct BookPanel {
  const BookCell* cells = nullptr;    ///< By [time][column].
  const float* directions = nullptr;  ///< Those of TargetMap, by [time][direction][column].
  const float* comparison = nullptr;  ///< By time: the return that the book is judged against.
  int columns = 0;
  int neutral = 0;  ///< The directions that are taken out whole.
  int all_directions = 0;
  int rebalance = 1;     ///< The times from one rebalance to the next.
  bool has_net = false;  ///< The weights must sum to `net`.
  float net = 0;
};

}  // namespace lockstep
