#pragma once

#include "lockstep/cluster/world.hpp"
#include "lockstep/run/run_folder.hpp"
#include "lockstep/run/setting.hpp"

namespace lockstep {

/// Trains or resumes a run or a study, and scores it. A new one takes `defaults` where nothing is
/// given. Returns its summary on the root.
Json train(const World& world, const SettingValues& given, const SettingValues& defaults);

}  // namespace lockstep
