#pragma once

#include <span>
#include <string>
#include <vector>
#include "lockstep/data/market.hpp"
#include "lockstep/import/raw_bars.hpp"

namespace lockstep {

// Splits, dividends, rolls and delistings, from columns beside the bars. docs/data.md has the
// rules.

/// Puts a symbol's actions in order, and drops their duplicates.
void sort_actions(const RawMarket& market, const ImportSettings& settings, Actions& actions);

/// Scales the adjusted closes of a symbol's sorted bars by the roles that are read. Returns each
/// bar's `factor`, or nothing where that role is not read.
std::vector<double> apply_actions(const RawMarket& market, const Actions& actions,
                                  std::deque<RawBar>& bars);

/// Marks the bars after which a symbol has none for longer than `longest_halt`.
void mark_long_gaps(Series& series, std::int64_t longest_halt);

/// Gives each symbol's last bar, and each bar that is marked, any return that its file has for it.
void add_delisting_returns(const RawMarket& raw, Market& market);

/// Checks the columns of corporate actions against the finished bars. It refuses to leave out a
/// column that the bars show to be needed, and hints at any other.
void check_actions(const RawMarket& raw, const Market& market, const ImportSettings& settings,
                   std::vector<std::string>& warnings);

}  // namespace lockstep
