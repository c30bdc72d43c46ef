// Which column of a file holds what.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include <map>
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
  kFactor,
  kAdjFactor,
  kDividend,
  kSplit,
  kContract,
  kDelistingReturn,
  kRoles
};

inline constexpr std::array<std::string_view, kRoles> kRoleNames{
    "time",     "clock",    "symbol",          "open",    "high",   "low",        "close",
    "adjusted", "volume",   "spread",          "funding", "factor", "adj_factor", "dividend",
    "split",    "contract", "delisting_return"};
/// The roles of corporate actions and of rolls, which are read only where --columns names them.
inline constexpr std::array kActionRoles{kFactor, kAdjFactor, kDividend,
                                         kSplit,  kContract,  kDelistingReturn};

/// The columns of one symbol's bars, or with a column of symbols those of all.
struct Columns {
  static constexpr int kAbsent = -1;

  using ByRole = std::array<int, kRoles>;
  static constexpr ByRole none() {
    ByRole all{};
    all.fill(kAbsent);
    return all;
  }

  ByRole of = none();
  std::vector<int> extras;
  std::string symbol;     ///< The symbol, where the header names it.
  std::vector<int> kept;  ///< The file's column for each KeptColumn.
  /// Unused columns that have the title of an action. Their values show whether they must be named.
  ByRole suspected = none();
  /// The errors for events, such as splits, that --columns names and this file has no column of.
  /// They stand only if no other file has one.
  std::map<Role, std::string> lacking;

  [[nodiscard]] bool has(Role role) const { return of[role] != kAbsent; }
};

/// Advice on --columns, for errors. It gives no example, since one that is copied would misread
/// another order.
inline constexpr const char* kNameThem =
    "name the columns by --columns ROLE=TITLE,... or list there every column's role in order, with "
    "- for none; "
    "the roles are time, symbol, open, high, low, close, adjusted and volume";

/// The flag that adds these roles to those that are given, ready to type. A column goes by its
/// title, where `titles` has one that will do, or else by its number.
std::string columns_flag(const std::string& given, std::span<const std::pair<Role, int>> more,
                         std::span<const std::string> titles = {});

/// A value of --columns: the `given` pairs, and the `earlier` value's pairs for corporate actions.
/// Those are dropped if the given ones say anything of actions, or of an adjusted close.
std::string keeping_actions(const std::string& given, const std::string& earlier);

/// Lists the titles, for a message.
std::string list_titles(std::span<const std::string> titles);

/// Times and titles are looked for among this many of a line's first fields.
inline constexpr int kFieldsTried = 40;

/// How many kinds of column a line has titles for.
int count_titles(const Fields& line);

/// The top of a file.
struct Header {
  Fields titles;
  Fields symbols;  ///< Each column's symbol, where symbols stand side by side.
};

/// Finds the columns of each symbol of the header. `rows` are the first few. Prices may be left
/// absent, which `check_columns` refuses.
std::vector<Columns> find_columns(const Header& header, std::span<const Fields> rows,
                                  const ImportSettings& settings);

}  // namespace lockstep
