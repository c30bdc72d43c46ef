// Settings that were given and change nothing. Each gets a warning, and none is refused.
#pragma once

#include <set>

#include "lockstep/config/settings.hpp"

namespace lockstep {

using Names = std::set<std::string>;

/// A sentence for each of `given`, and for each key of the sweep, that has no effect in any trial.
std::vector<std::string> unused_in_training(const TrainSettings& settings, Names given,
                                            const Dataset& data);

/// `is_agent` is false for trees and for signals.
std::vector<std::string> unused_in_backtest(const BacktestSettings& settings,
                                            const SettingValues& given, bool is_agent,
                                            const Dataset& data);

std::vector<std::string> unused_in_prediction(const PredictSettings& settings,
                                              const TrainSettings& trained);

/// On standard error.
void warn(std::span<const std::string> warnings);

}  // namespace lockstep
