// One function for each command. Those that return text return what the command prints.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include "lockstep/config/settings.hpp"
#include "lockstep/config/unused.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// Prints a part of a command's output, while the command goes on.
using Print = std::function<void(const std::string& text)>;

/// `import`: makes a data set from files of bars.
void import_dataset(std::span<const std::string> paths, const ImportSettings& settings,
                    const std::string& output, const Print& print);

/// `synth`: makes a data set from a generated market.
std::string synth_dataset(const SynthSettings& settings, const std::string& output);

/// `features`: the definitions of a built-in set, or of a data set's features.
std::string list_features(const std::string& name);

/// `train` and `walk-forward`: trains or resumes a run, and scores it. A new run takes `defaults`
/// where nothing is given. Of the settings that the user `chose`, any that has no effect gets a
/// warning. All ranks must call it, and only the root's text is whole.
std::string train(const World& world, const SettingValues& given, const Names& chose,
                  const SettingValues& defaults);

/// `backtest RUN`: trades a run's models over a data set. What is not given is as in the run.
std::string backtest_run(const RunFolder& run, const SettingValues& given);

/// `backtest --signals` and `--signal`: trades the file, or the expression, that `given` names.
std::string backtest_signals(const SettingValues& given);

/// `compare`: sets runs side by side, and writes the page that -o asks for.
std::string compare(std::span<const std::string> paths, const CompareSettings& settings);

/// `predict`: writes a run's output for each row, or its orders for some holdings, as CSV.
void predict(const RunFolder& run, const SettingValues& given);

/// `predict --signals` and `--signal`: writes the orders that the newest of those signals give.
void order_by_signals(const SettingValues& given);

/// `export`: writes a run's model for other programs.
std::string export_model(const RunFolder& run, const ExportSettings& settings);

/// `inspect`: describes a data set, or a run as far as it has come.
std::string inspect(const std::filesystem::path& path, bool as_json);

}  // namespace lockstep
