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

/// No example is given, since one that is copied would misread another order.
inline constexpr const char* kNameThem =
    "name the columns by --columns ROLE=TITLE,... or list there every column's role in order, with "
    "- for none; "
    "the roles are time, symbol, open, high, low, close, adjusted and volume";

/// The flag that adds these ROLE=NUMBER pairs to those that are given, ready to type.
std::string columns_flag(const std::string& given, std::span<const std::pair<Role, int>> more);

/// For a message.
std::string list_titles(std::span<const std::string> titles);

/// Times and titles are looked for among a line's first fields.
inline constexpr int kFieldsTried = 40;

/// How many kinds of column a line has titles for.
int count_titles(const Fields& line);

/// The top of a file.
struct Header {
  Fields titles;
  Fields symbols;  ///< Of each column, where symbols stand side by side.
};

/// One for each symbol of the header. `rows` are the first few. Prices may be left absent, which
/// `check_columns` refuses.
std::vector<Columns> find_columns(const Header& header, std::span<const Fields> rows,
                                  const ImportSettings& settings);

}  // namespace lockstep
