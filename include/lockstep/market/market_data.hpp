#pragma once

#include <vector>

#include "lockstep/cluster/world.hpp"
#include "lockstep/market/tape.hpp"
#include "lockstep/market/terms.hpp"

namespace lockstep {

/// Whether any of these rows is in the universe.
bool is_ever_eligible(const Dataset& data, Range rows);

/// The terms that these settings give each of so many accounts.
Terms make_terms(const MarketSettings& market, const Dataset& data, std::size_t accounts);

/// The bars of one window that are to be traded, with the terms of trading them. Signals and
/// orders are indexed by *row*, which counts the rows of its `parts` end to end.
struct MarketData {
  MarketData(const Dataset& panel, const Window& bars, MarketSettings market);
  /// Takes exactly these rows, whether or not they can be traded, and has no window.
  MarketData(const Dataset& panel, const std::vector<SymbolRows>& rows, MarketSettings market);

  const Dataset& data;
  Window window;
  MarketSettings settings;
  /// The symbols that have bars and are in the universe at some time. A symbol index counts them.
  std::vector<SymbolRows> parts;
  std::vector<std::int64_t> starts{0};  ///< The first row of each symbol, and last the row count.
  /// By symbol index: true where a separate account could trade it, and so gets a share of money.
  std::vector<bool> is_funded;
  Terms terms;

  [[nodiscard]] Clock clock() const { return settings.portfolio.kind().clock; }
  /// The aligned times of some of a symbol's rows. Without /time, symbols align at their ends.
  [[nodiscard]] SharedArray<std::int64_t> times(const SymbolRows& part, Range rows) const;
  /// The times at which trading has a result, in order: all but each symbol's first, or on a
  /// shared clock all but the window's first.
  [[nodiscard]] SharedArray<std::int64_t> result_times() const;
  /// A hash of everything that trading this window reads. All ranks must call it together.
  [[nodiscard]] std::uint64_t digest(const World& world, int threads) const;
};

}  // namespace lockstep
