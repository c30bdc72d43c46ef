// Settings that were given and change nothing. Those of another learner are refused, and any other
// gets a warning.
#pragma once

#include <set>

#include "lockstep/config/settings.hpp"

namespace lockstep {

using Names = std::set<std::string>;

/// Refuses any of `given`, and any key of the sweep, that the chosen learner lacks.
void check_learner_has(TrainSettings settings, Names given);

/// A sentence for each of `given`, and for each key of the sweep, that has no effect in any trial.
std::vector<std::string> unused_in_training(const TrainSettings& settings, Names given,
                                            const Dataset& data);

/// A sentence for each of `given` that has no effect on a backtest. `output` is what the model
/// gives; a user's signals count as predictions.
std::vector<std::string> unused_in_backtest(const BacktestSettings& settings,
                                            const SettingValues& given, Output output,
                                            const Dataset& data);

/// A sentence for each of `given` that has no effect on `predict`. `trained` is null where a user's
/// signals take the place of a run.
std::vector<std::string> unused_in_prediction(const PredictSettings& settings,
                                              const SettingValues& given,
                                              const TrainSettings* trained, const Dataset& data);

/// The market's settings that have no effect on this trading. `trained` is null for a user's
/// signals.
std::vector<std::string> idle_market_settings(const MarketSettings& market,
                                              const TrainSettings* trained, const Dataset& data);

}  // namespace lockstep
