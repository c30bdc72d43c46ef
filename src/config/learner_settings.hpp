#pragma once

#include "lockstep/config/settings.hpp"

namespace lockstep {

inline constexpr Setting::Bounds kCount{1, 1e9};
inline constexpr Setting::Bounds kShare{0, 1};

/// The groups of settings that only some learners have.
SettingTable learner_settings(TrainSettings& settings);

}  // namespace lockstep
