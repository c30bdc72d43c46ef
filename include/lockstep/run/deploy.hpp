// The commands that use a finished run's model.
#pragma once

#include <filesystem>
#include <string>

#include "lockstep/run/run_folder.hpp"
#include "lockstep/run/settings.hpp"

namespace lockstep {

/// Trades it over a data set. What is not given is as in the run. Returns the summary on the root.
Json backtest_run(const World& world, const RunFolder& run, const SettingValues& given);

/// Writes its output for each row as CSV.
void predict(const RunFolder& run, const PredictSettings& settings);

/// Writes it for other programs, and returns a line that says what the file is.
std::string export_model(const RunFolder& run, const std::filesystem::path& output);

}  // namespace lockstep
