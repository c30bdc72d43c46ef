#pragma once

#include <vector>

#include "lockstep/cluster/world.hpp"
#include "lockstep/eval/trajectory.hpp"
#include "lockstep/market/tape.hpp"

namespace lockstep {

/// One of these rows is in the universe.
bool is_ever_eligible(const Dataset& data, Range rows);

/// The terms that these settings give one of so many accounts.
Terms make_terms(const MarketSettings& market, const Dataset& data, std::size_t accounts);

/// Bars to trade, and the terms.
struct Venue {
  Venue(const Dataset& panel, const Window& bars, MarketSettings settings);
  /// Of just these rows, whether or not they can be traded. It has no window.
  Venue(const Dataset& panel, const std::vector<SymbolRows>& rows, MarketSettings settings);

  const Dataset& data;
  Window window;
  MarketSettings market;
  /// The symbols that have bars, and are in the universe at some time. Each has one result less.
  std::vector<SymbolRows> parts;
  /// A *position* counts the parts' rows end to end. These are their first, and last their number.
  std::vector<std::int64_t> starts{0};
  /// By part: a separate account could trade it, and so gets a share of the money.
  std::vector<bool> is_funded;
  Terms terms;

  [[nodiscard]] bool has_one_account() const { return market.portfolio.has_one_account(); }
  /// The aligned times of some rows of a part. Without /time, the parts are aligned at their ends.
  [[nodiscard]] SharedArray<std::int64_t> times(const SymbolRows& part, Range rows) const;
  /// The times that have a result, in order: those of all but each symbol's first row, or for one
  /// account all but the window's first.
  [[nodiscard]] SharedArray<std::int64_t> result_times() const;
  /// The parts' accounts, where so many share each part's money.
  [[nodiscard]] Pool pool(std::int64_t sharing) const;
  /// Collective: a hash of all that trading it reads.
  [[nodiscard]] std::uint64_t digest(const World& world, int threads) const;
};

}  // namespace lockstep
