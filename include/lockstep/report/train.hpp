#pragma once

#include "lockstep/cluster/world.hpp"
#include "lockstep/config/setting.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// Trains or resumes a run or a study, and scores it. A new one takes `defaults` where nothing is
/// given. Returns its summary on the root.
Json train(const World& world, const SettingValues& given, const SettingValues& defaults);

}  // namespace lockstep
