// Resuming a run that an earlier release began.
#pragma once

#include "lockstep/study/study_plan.hpp"

namespace lockstep {

/// Whether a resume would mix members that were trained or chosen under an earlier release's labels
/// and trading rules with members under today's. `stored` are the run's settings, as it stored
/// them.
bool has_older_rules(const SettingValues& stored, const TrainSettings& settings);

/// Refuses data whose validation and test bars are not those that an earlier release's checkpoints
/// name.
void check_same_bars(const StudyPlan& plan, const Dataset& data, std::span<const Split> splits,
                     int threads);

}  // namespace lockstep
