#pragma once

#include "lockstep/cluster/world.hpp"
#include "lockstep/run/run_folder.hpp"
#include "lockstep/run/setting.hpp"

namespace lockstep {

/// Trains or resumes a run, and scores it. Returns its summary on the root.
Json train(const World& world, const SettingValues& given);

}  // namespace lockstep
