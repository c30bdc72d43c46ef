// A training window, laid out for playing many episodes of one account.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>
#include "lockstep/core/portable.hpp"
#include "lockstep/core/shard.hpp"

namespace lockstep {

/// One symbol at one time, as an allocator's training account trades it. Amounts are over the
/// equity at that time's close, and what they gain is until the next time.
struct alignas(16) BookCell {
  // `size`, `base` and `band` are as in TargetMap. The size is 0 where the symbol is not eligible,
  // and so has no score.
  float size = 0;
  float base = 0;
  float band = 0;
  /// The weight's range. It is empty where the symbol is halted, and keeps what it holds.
  float low = 0;
  float high = 0;
  /// The most that the next bar fills of a purchase, and of a sale. Both are 0 with no next bar.
  float most_bought = 0;
  float most_sold = 0;
  float buying = 0;   ///< The cost of a purchase.
  float selling = 0;  ///< The cost of a sale.
  float impact = 0;   ///< The cost of market impact, as a factor on the square of a fill.
  // The gains on what is held before the fill and after it, and what a short position pays beside
  // those.
  float gain_before = 0;
  float gain_after = 0;
  float borrowing_before = 0;
  float borrowing_after = 0;
  float carried = 0;  ///< The next close over this one; 0 where the position ends there.
  float padding = 0;

  [[nodiscard]] LOCKSTEP_HD bool is_halted() const { return low > high; }
};

/// A panel keeps a time's cells in these pieces, the first piece of each and then the next, so that
/// a warp reads whole lines.
struct alignas(16) CellPiece {
  static constexpr int kInACell = sizeof(BookCell) / 16;

  std::array<float, 4> values{};
};

/// The cells of one time.
struct BookRow {
  const CellPiece* pieces = nullptr;
  int columns = 0;

  LOCKSTEP_HD BookCell operator[](int column) const {
    const auto piece = [&](int index) {
      return CellPiece(pieces[index * columns + column]).values;
    };
    const auto [a, b, c, d] = std::array{piece(0), piece(1), piece(2), piece(3)};
    return {a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3],
            c[0], c[1], c[2], c[3], d[0], d[1], d[2]};
  }
};

/// Consecutive times of a market, each with the same count of *columns*. A symbol keeps a column
/// for as long as it may be held.
struct BookPanel {
  const CellPiece* cells = nullptr;   ///< By [time][piece][column].
  const float* directions = nullptr;  ///< TargetMap's directions, by [time][direction][column].
  /// By time: the benchmark return that the book is judged against.
  const float* comparison = nullptr;
  int columns = 0;
  int neutral = 0;  ///< How many of the directions are taken out whole.
  int all_directions = 0;
  int rebalance = 1;     ///< The times from one rebalance to the next.
  bool has_net = false;  ///< The weights must sum to `net`.
  float net = 0;

  [[nodiscard]] LOCKSTEP_HD BookRow cells_at(int time) const {
    return {cells + std::int64_t{time} * CellPiece::kInACell * columns, columns};
  }
};

/// Rearranges cells from [time][column] into the pieces that a panel keeps.
std::vector<CellPiece> in_pieces(std::span<const BookCell> cells, int columns);

}  // namespace lockstep
