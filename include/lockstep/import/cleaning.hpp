#pragma once

#include "lockstep/import/raw_bars.hpp"

namespace lockstep {

struct Repairs {
  std::int64_t duplicates = 0;
  std::int64_t revised = 0;  ///< Different bars of one time that --duplicates has dropped.
  std::int64_t widened = 0;
  /// Bars widened for an open that is the close before, where a symbol has many.
  std::int64_t carried_opens = 0;
  std::int64_t filled_extras = 0;
};

/// Puts a symbol's bars in order, drops exact duplicates, widens a few ranges, and adjusts prices.
/// It refuses what cannot be repaired without a guess.
Series clean_series(const RawMarket& market, const std::string& symbol, RawSeries raw,
                    const ImportSettings& settings, Repairs& repairs);

}  // namespace lockstep
