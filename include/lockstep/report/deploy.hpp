// The commands that use a finished run's model, or the user's own signals.
#pragma once

#include <filesystem>
#include <string>

#include "lockstep/config/settings.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// Trades it over a data set. What is not given is as in the run. Returns the summary.
Json backtest_run(const RunFolder& run, const SettingValues& given);

/// Trades the file, or the expression, that `given` names. Returns the summary.
Json backtest_signals(const SettingValues& given);

/// Writes a run's output for each row, or its orders for some holdings, as CSV.
void predict(const RunFolder& run, const PredictSettings& settings);

}  // namespace lockstep
