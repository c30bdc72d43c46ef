// A *surrogate* is a copy of a market with its edge removed. One random sign for each time, which
// all symbols share, mirrors each bar about a drift. Volatility, volume and the symbols'
// correlation stay. For separate accounts that drift is the symbol's own, and it ends at its true
// close. For one account it is the drift that all symbols share, since lasting differences between
// them are an edge too.
#pragma once

#include "lockstep/data/dataset.hpp"

namespace lockstep {

/// Makes a surrogate of `data` by mirroring its prices, and any columns that are prices. The
/// features and labels are still those of `data`.
Dataset mirror_prices(const Dataset& data, std::uint64_t seed, int surrogate, Clock clock,
                      int threads);

}  // namespace lockstep
