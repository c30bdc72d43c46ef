// What a run comes to: as JSON, and as text made from that JSON.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "lockstep/study/dealer.hpp"
#include "lockstep/study/worker.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// The features that trees split on, by their share of the gain, the largest first.
Json summarise_importance(const Forest& forest, const Dataset& data);

/// A run as its members stand, with no scores yet. They come in the manifest's order.
Json summarise_members(const StudyPlan& plan, std::span<const Dealer::Record> members,
                       bool is_scored);

/// Under "costs", "portfolio" and "benchmark".
Json summarise_market(const MarketSettings& market);
Json summarise_memory(const Device& device, const Worker::Sample& sample);

/// Of a run, a backtest, a data set or a dry run.
std::string summary_text(const Json& summary);

}  // namespace lockstep
