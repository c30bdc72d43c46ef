// Which column of a file holds what.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "lockstep/import/settings.hpp"
#include "lockstep/import/text_file.hpp"

namespace lockstep {

enum Role : int {
  kTime,
  kClock,
  kSymbol,
  kOpen,
  kHigh,
  kLow,
  kClose,
  kAdjusted,
  kVolume,
  kSpread,
  kFunding,
  kRoles
};

inline constexpr std::array<std::string_view, kRoles> kRoleNames{
    "time",  "clock",    "symbol", "open",   "high",   "low",
    "close", "adjusted", "volume", "spread", "funding"};

/// The columns of one symbol's bars, or with a column of symbols those of all.
struct Columns {
  static constexpr int kAbsent = -1;

  std::array<int, kRoles> of{kAbsent, kAbsent, kAbsent, kAbsent, kAbsent, kAbsent,
                             kAbsent, kAbsent, kAbsent, kAbsent, kAbsent};
  std::vector<int> extras;
  std::string symbol;     ///< Where the header names it.
  std::vector<int> kept;  ///< Of each KeptColumn.

  [[nodiscard]] bool has(Role role) const { return of[role] != kAbsent; }
};

inline constexpr const char* kNameThem =
    "name the columns in order, as --columns time,open,high,low,close,volume, or some as --columns "
    "close=TITLE";

/// Whether the first row has a time of day there.
bool holds_clocks(std::span<const Fields> rows, int column);

/// How many kinds of column a line has titles for.
int count_titles(const Fields& line);

/// The top of a file.
struct Header {
  Fields titles;
  Fields symbols;  ///< Of each column, where symbols stand side by side.
};

/// One for each symbol of the header. `rows` are the first few.
std::vector<Columns> find_columns(const Header& header, std::span<const Fields> rows,
                                  const ImportSettings& settings);

}  // namespace lockstep
