#pragma once

#include "lockstep/report/dataset_summary.hpp"
#include "lockstep/store/summary.hpp"
#include "lockstep/study/dealer.hpp"

namespace lockstep {

/// Summarises a run as its members stand, with no scores yet. `members` are in the manifest's
/// order.
Summary summarise_members(const StudyPlan& plan, std::span<const Dealer::Record> members,
                          bool is_scored);

/// The features that trees split on, by their share of the gain, the largest first.
std::vector<FeatureScore> summarise_gains(std::span<const double> shares, const Dataset& data);

/// Summarises a data set without reading its features.
DatasetSummary summarise_dataset(const Dataset& data);

/// The settings that took effect, for `compare`. `trained` is null for a user's signals. `horizon`
/// is 0 for a model that predicts nothing.
SettingsInEffect settings_in_effect(const MarketSettings& market, const TrainSettings* trained,
                                    int horizon, const Dataset& data);

/// How a summary names what a file held, by its hash.
std::string contents_text(std::uint64_t hash);

}  // namespace lockstep
