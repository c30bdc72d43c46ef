#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <set>
#include "lockstep/data/bars.hpp"
#include "lockstep/import/dialect.hpp"

namespace lockstep {

/// A bar as its file has it.
struct RawBar {
  Bar bar;
  double adjusted_close = 0;
  std::uint32_t file = 0;
  std::uint32_t line = 0;
  std::uint32_t order = 0;  ///< The bar's index among its symbol's, as they were read.
  /// Where the clocks go back: the seconds until this wall-clock time comes again.
  std::int32_t repeat_seconds = 0;
  /// The seconds by which the bar's time, as it was written, is ahead of UTC.
  std::int32_t utc_offset = 0;
};

struct RawSeries {
  std::deque<RawBar> bars;
  std::vector<float> extras;  ///< By [order][extra]; NaN where one is blank.
  /// By order, up to the last bar that has either: its spread and its funding, or NaN.
  std::vector<std::array<double, 2>> costs;
  /// By [kept column][order], up to the last bar whose file has it.
  std::vector<std::vector<double>> kept;
};

/// A value in a column that has one of `kActionRoles`. Its row need not have a price.
struct Action {
  std::int64_t time = 0;
  double value = 0;  ///< The column's value; for a contract, a hash of its name.
  std::uint32_t file = 0;
  std::uint32_t line = 0;
};
/// One symbol's corporate actions and rolls, by role.
using Actions = std::map<Role, std::vector<Action>>;

/// All that the files of one import hold.
struct RawMarket {
  std::vector<std::filesystem::path> files;
  std::map<std::string, RawSeries> by_symbol;
  std::map<std::string, Actions> actions;  ///< By symbol, of named and of suspected columns.
  std::map<Role, std::set<double>> action_samples;  ///< Up to two different values of each role.
  std::vector<Dialect> dialects;                    ///< By file.
  std::int64_t lacking_price = 0;
  std::int64_t lacking_range = 0;   ///< The rows among `lacking_price` that have a close.
  std::int64_t lacking_key = 0;     ///< Rows without a time or a symbol.
  std::int64_t lacking_volume = 0;  ///< Bars whose volume is blank or negative.
  std::int64_t notes = 0;
  std::int64_t bars = 0;
  std::vector<std::string> warnings;
  bool has_wall_clocks = false;
  /// Why the spreads cannot be fractions of the price, if that is so.
  std::string spread_fault;

  /// Adds a file's bars. `check_titles` may refuse it first.
  void read(const std::filesystem::path& path, const ImportSettings& settings,
            const std::function<void(const Fields&)>& check_titles);
  /// A row's file and line, as "bars.csv, line 7".
  [[nodiscard]] std::string place_of(const auto& row) const {
    return fmt::format("{}, line {}", files[row.file].string(), row.line);
  }
  /// Whether a column of any file has this role.
  [[nodiscard]] bool reads(Role role) const { return has_role.at(role); }

  std::array<bool, kRoles> has_role{};
};

}  // namespace lockstep
