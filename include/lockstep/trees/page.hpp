// Binned rows, in device memory.
//
// dense page    column after column, each packed at its own width, for a multiple of 64 rows
// sparse page   where each row's entries begin, and then the entries: column * 256 + bin
// tiles         of a dense page, the columns that a tree uses: a byte each, row after row
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lockstep/trees/cuts.hpp"

namespace lockstep {

/// Columns in a tile: one for each bank of a GPU's shared memory.
inline constexpr int kTileSlots = 32;

struct Page {
  const std::byte* data = nullptr;
  const Column* columns = nullptr;
  int first_row = 0;  ///< The page's first row, among the rank's.
  int rows = 0;
  bool is_sparse = false;
  const std::uint8_t* tiles = nullptr;

  [[nodiscard]] constexpr std::int64_t first_word(const Column& column) const {
    return std::int64_t{column.bits_before} * divide_up(rows, kRowUnit);
  }

  /// Reads a dense page: a row's code in the lowest bits, and above it the rest of its word.
  [[nodiscard]] LOCKSTEP_HD std::uint64_t codes_from(const Column& column, int row) const {
    const std::uint64_t bit = std::uint64_t{1} * row * column.bits;
    return reinterpret_cast<const std::uint64_t*>(data)[first_word(column) + bit / 64] >> bit % 64;
  }

  /// A row's entries in a sparse page, each of which is column * 256 + bin.
  [[nodiscard]] LOCKSTEP_HD std::span<const std::uint32_t> entries(int row) const {
    const auto* starts = reinterpret_cast<const std::uint32_t*>(data);
    return {starts + rows + 1 + starts[row], starts[row + 1] - starts[row]};
  }

  [[nodiscard]] LOCKSTEP_HD int code(int index, int row) const {
    const Column& column = columns[index];
    if (!is_sparse) return static_cast<int>(codes_from(column, row)) & ((1 << column.bits) - 1);
    for (std::span<const std::uint32_t> left = entries(row); !left.empty();) {
      const std::size_t middle = left.size() / 2;
      const auto found = static_cast<int>(left[middle] / kMaxBins);
      if (found == index) return static_cast<int>(left[middle] % kMaxBins);
      left = found > index ? left.first(middle) : left.subspan(middle + 1);
    }
    return column.bins;
  }
};

/// Bins kRowUnit rows of one column into a dense page.
struct PackCodes {
  Page page;
  std::uint64_t* words = nullptr;  ///< The page's data, to write to.
  const float* edges = nullptr;
  const float* values = nullptr;
  int columns = 0;
  Range rows;  ///< The rows of the page that `values` holds.

  LOCKSTEP_HD void operator()(int index) const {
    const Column column = page.columns[index % columns];
    const int first = index / columns * kRowUnit;
    const int per_word = 64 / column.bits;
    std::uint64_t* to = words + page.first_word(column) + (rows.begin + first) / per_word;
    for (int row = first; row < first + kRowUnit; row += per_word) {
      // Eight searches side by side hide each other's latency. Rows past the end repeat the last.
      std::uint64_t word = 0;
      for (int done = 0; done < per_word; done += 8)
        word |= pack_eight(column, index % columns, row + done) << done * column.bits;
      *to++ = word;
    }
  }

 private:
  [[nodiscard]] LOCKSTEP_HD std::uint64_t pack_eight(const Column& column, int index,
                                                     int first) const {
    std::array<float, 8> eight{};
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i)
      eight[i] = values[std::min<std::int64_t>(first + i, rows.size() - 1) * columns + index];
    const std::array<int, 8> codes = column.codes_of(eight, edges);
    std::uint64_t packed = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i) packed |= static_cast<std::uint64_t>(codes[i]) << i * column.bits;
    return packed;
  }
};

/// Writes 4 slots of 32 rows of a dense page's tiles.
struct UnpackTiles {
  static constexpr int kRows = 32;

  Page page;
  std::span<const int> columns;  ///< Each slot's column, padded to whole tiles with -1.
  std::uint32_t* tiles = nullptr;

  [[nodiscard]] constexpr int quads() const { return static_cast<int>(columns.size() / 4); }

  LOCKSTEP_HD void operator()(int index) const {
    const int quad = index % quads();
    std::array<Column, 4> own{};
    LOCKSTEP_UNROLL
    for (int i = 0; i < 4; ++i)
      own[i] = columns[4 * quad + i] < 0 ? Column{} : page.columns[columns[4 * quad + i]];
    for (int eighth = 0; eighth < kRows / 8; ++eighth) {
      const int first = index / quads() * kRows + eighth * 8;
      std::array<std::uint64_t, 4> codes{};
      LOCKSTEP_UNROLL
      for (int i = 0; i < 4; ++i) codes[i] = page.codes_from(own[i], first);
      LOCKSTEP_UNROLL
      for (int row = 0; row < 8; ++row) {
        std::uint32_t word = 0;
        LOCKSTEP_UNROLL
        for (int i = 0; i < 4; ++i) {
          word |= (static_cast<std::uint32_t>(codes[i] >> row * own[i].bits) &
                   ((1U << own[i].bits) - 1))
                  << 8 * i;
        }
        tiles[std::int64_t{first + row} * quads() + quad] = word;
      }
    }
  }
};

}  // namespace lockstep
