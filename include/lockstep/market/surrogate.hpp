// A *surrogate* is a copy of a market with its edge removed. One random sign for each time, which
// all symbols share, mirrors each bar about its symbol's drift. Volatility, volume and the symbols'
// correlation stay, and each symbol ends at its true close.
#pragma once

#include "lockstep/data/dataset.hpp"

namespace lockstep {

/// Columns that are prices mirror too. Its features and labels are still those of `data`.
Dataset mirror_prices(const Dataset& data, std::uint64_t seed, int surrogate, int threads);

/// Makes the features and the label of the data set's recipe again, from the prices that it has
/// now. `label`, if it is not empty, takes the place of the recipe's.
void remake_features(Dataset& data, const std::string& label, int threads);

}  // namespace lockstep
