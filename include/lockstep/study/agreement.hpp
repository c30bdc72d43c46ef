#pragma once

#include "lockstep/config/settings.hpp"

namespace lockstep {

/// Collective. Throws unless all ranks have one build, settings and data set. Hosts may each have a
/// copy of the program and of the data, under any name.
void check_ranks_agree(const World& world, const TrainSettings& settings, const Dataset& data);

/// Collective. Throws unless the ranks have read the same from the files that `market` names, such
/// as that of --costs. Each host may have a copy of its own.
void check_files_agree(const World& world, const MarketSettings& market);

}  // namespace lockstep
