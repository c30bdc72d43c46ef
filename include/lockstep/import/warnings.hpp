#pragma once

#include <string>
#include <vector>

#include "lockstep/data/market.hpp"

namespace lockstep {

/// What looks wrong and may be right: splits, a stray last bar, long gaps, volume that changes its
/// unit, too few bars, and symbols spelt almost alike. There is one line for each kind.
std::vector<std::string> find_warnings(const Market& market, std::int64_t warmup);

}  // namespace lockstep
