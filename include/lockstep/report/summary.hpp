// What a run comes to: as JSON, and as text made from that JSON.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "lockstep/config/settings.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/store/run_folder.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// The features that trees split on, by their share of the gain, the largest first.
Json summarise_importance(const Forest& forest, const std::vector<std::string>& names);

/// A run as its checkpoint shows it, with no scores yet.
Json summarise_state(const RunState& state);

/// What a study has in place of a run's own figures. `fingerprints` are its members' so far.
Json summarise_study(const TrainSettings& settings, std::span<const std::string> fingerprints,
                     std::int64_t iterations, bool is_finished);

Json summarise_costs(const MarketSettings& market);
Json summarise_memory(const Device& device, const std::string& remark);

/// Of a run, a backtest, a data set or a dry run.
std::string summary_text(const Json& summary);

}  // namespace lockstep
