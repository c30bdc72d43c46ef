#pragma once

#include "lockstep/cluster/world.hpp"
#include "lockstep/config/unused.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// Trains or resumes a run or a study, and scores it. A new one takes `defaults` where nothing is
/// given. Of the settings that the user `chose`, any that has no effect gets a warning. Returns its
/// summary on the root.
Json train(const World& world, const SettingValues& given, const Names& chose,
           const SettingValues& defaults);

}  // namespace lockstep
