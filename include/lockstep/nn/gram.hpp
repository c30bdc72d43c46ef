#pragma once

#include <vector>
#include "lockstep/cluster/backend.hpp"
#include "lockstep/core/portable.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {

/// The sums of the products of each two columns, over rows of whole numbers. They are exact, and so
/// the same on a CPU and a GPU, and at any rank count.
class GramSum {
 public:
  /// Rows are padded with zeros to a multiple of this many values.
  static constexpr int kPadding = 16;
  /// No value may be larger than 2 to this power.
  static constexpr int kMostBits = 20;
  /// A double holds the sum of this many products exactly, and more.
  static constexpr int kRowsTogether = 256;

  GramSum(const Backend& backend, int columns);

  /// The values in a padded row.
  [[nodiscard]] int stride() const { return stride_; }
  void add(std::span<const float> rows);
  /// Adds rows that lie in the device's memory already.
  void add_from_device(std::span<const float> rows);
  /// The sums of all ranks so far, as `stride` rows of `stride` values. The lower triangle is 0.
  [[nodiscard]] std::vector<std::int64_t> totals() const;

 private:
  const Backend& backend_;
  int stride_;
  Buffer<std::int64_t> sums_;  ///< This rank's sums. A CPU has one matrix for each thread.
  Buffer<float> rows_;         ///< On a GPU, the rows in hand.
};

/// One tile of the sums, over some rows.
template <int kHeight, int kWidth>
struct GramTile {
  std::array<std::array<double, kWidth>, kHeight> sums{};

  /// `left` and `top` point at the tile's columns in the first row.
  template <class Value>
  LOCKSTEP_HD GramTile(const Value* left, const Value* top, int rows, int stride) {
    for (int row = 0; row < rows; ++row, left += stride, top += stride) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < kHeight; ++i) {
        LOCKSTEP_UNROLL
        for (int j = 0; j < kWidth; ++j) sums[i][j] += static_cast<double>(left[i]) * top[j];
      }
    }
  }
};

/// On a GPU, one thread adds one tile of `GramSum::kRowsTogether` rows.
struct AddGramTile {
  static constexpr int kSide = 4;

  const float* values = nullptr;
  int rows = 0;
  int stride = 0;
  std::int64_t* sums = nullptr;

  [[nodiscard]] int count() const {
    return divide_up(rows, +GramSum::kRowsTogether) * (stride / kSide) * (stride / kSide);
  }

  LOCKSTEP_HD void operator()(int index) const {
    const int across = stride / kSide;
    const int top = index % across * kSide;
    const int left = index / across % across * kSide;
    const int first = index / across / across * GramSum::kRowsTogether;
    if (top < left) return;
    const float* row = values + std::int64_t{first} * stride;
    const GramTile<kSide, kSide> tile(row + left, row + top,
                                      std::min(rows - first, +GramSum::kRowsTogether), stride);
    LOCKSTEP_UNROLL
    for (int i = 0; i < kSide * kSide; ++i)
      atomic_add(sums[(left + i / kSide) * stride + top + i % kSide],
                 static_cast<std::int64_t>(tile.sums[i / kSide][i % kSide]));
  }
};

}  // namespace lockstep
