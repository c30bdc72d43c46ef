#pragma once

#include "lockstep/config/settings.hpp"

namespace lockstep {

/// Collective. Throws unless all ranks have one build, settings and data set. Hosts may each have a
/// copy of the program and of the data, under any name.
void check_ranks_agree(const World& world, const TrainSettings& settings, const Dataset& data);

}  // namespace lockstep
