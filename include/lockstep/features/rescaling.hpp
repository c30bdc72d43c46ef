#pragma once

#include <string>
#include <vector>

#include "lockstep/data/market.hpp"

namespace lockstep {

/// Adjusted prices carry later splits and dividends in their level. These are the recipe's features
/// that change when the prices of one adjusted symbol are rescaled, as a sample of its bars shows.
std::vector<std::string> find_price_levels(const Market& market, int threads);

}  // namespace lockstep
