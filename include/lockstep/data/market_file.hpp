#pragma once

#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/data/market.hpp"

namespace lockstep {

/// Writes a data set's arrays, but only declares its features, and leaves a recipe's labels out.
void write_market(Hdf5File& file, const Market& market, const Recipe& recipe, std::int64_t warmup,
                  std::int64_t label_reach);

}  // namespace lockstep
