#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/data/recipe.hpp"

namespace lockstep {

inline constexpr std::size_t kMaxLineBytes = 1 << 20;
inline constexpr std::size_t kMaxSymbols = 100'000;
inline constexpr std::size_t kMaxSymbolBytes = 200;

/// What settles a file that could be read in two ways.
struct FormatSettings {
  std::string time_format;
  std::string timezone;
  bool decimal_comma = false;
  bool decimal_point = false;
  std::string encoding = {};  ///< Empty for UTF-8.
  /// The flags are for another file, so a decimal mark that this one's numbers show comes first.
  bool are_for_bars = false;
};

/// How a file of signals is matched to a data set.
struct SignalFileSettings {
  std::string times = "exact";
  std::string cash_symbol;
};

/// A column of the bars' files that is kept for expressions.
struct KeptColumn {
  std::string name;       ///< The column's title, as `field_name` spells it.
  bool is_needed = true;  ///< If false, a file may lack the column, or have anything in it.
};

struct ImportSettings {
  std::string columns;
  std::string extra;
  std::string symbol;
  std::string time_format;
  std::string timezone;
  bool decimal_comma = false;
  bool decimal_point = false;
  bool no_adjust = false;
  bool closes_only = false;
  std::string universe;
  std::vector<std::string> features = {};
  std::string label_expression = {};
  std::vector<std::string> joins = {};
  std::vector<std::string> join_lags = {};
  std::string trust_features = {};
  std::string encoding = {};
  std::string duplicates = {};
  bool wide = false;
  std::string groups = {};
  std::string universe_end = {};  ///< Empty stands for exclusive.
  std::string delist_after = {};
  std::string negative_prices = {};
  std::optional<double> volume_unit = {};
  // `recipe` and `kept` have no flags.
  std::optional<Recipe> recipe = {};  ///< A model's recipe, in place of `features`.
  std::vector<KeptColumn> kept = {};

  /// The given settings that say how to read files of bars, by their flags' names.
  [[nodiscard]] std::map<std::string, std::string> reading_flags() const;

  /// The value of --delist-after in nanoseconds, or else the longest time.
  [[nodiscard]] std::int64_t longest_halt() const;
  [[nodiscard]] FormatSettings formats() const {
    return {time_format, timezone, decimal_comma, decimal_point, encoding};
  }
};

}  // namespace lockstep
