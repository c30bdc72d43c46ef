// Adjusted prices carry later splits and dividends in their level, which is look-ahead bias.
#pragma once

#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/features/program.hpp"

namespace lockstep {

/// What to write in place of an expression that sees the level of adjusted prices.
inline constexpr const char* kLevelRemedy =
    "$close / $factor is the price as it traded, and a ratio of prices has no level";

/// For each of these nodes: whether it changes when a symbol's adjusted prices are rescaled, as a
/// later split would rescale them. A sample of the bars shows it.
std::vector<bool> find_price_levels(const Program& program, const std::vector<int>& nodes,
                                    const Dataset& data, int threads);

/// The columns of the features that see the level of adjusted prices: by the data set's recipe, or
/// as a copy of the adjusted close.
std::vector<int> features_with_price_levels(const Dataset& data, int threads);

}  // namespace lockstep
