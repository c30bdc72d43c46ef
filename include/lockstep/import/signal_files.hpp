#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

/// By row of the data set.
struct SignalFile {
  std::vector<double> signals;  ///< NaN where it gives none.
  std::vector<std::int16_t>
      folds;  ///< Empty without that column. They count from 0, and -1 is none.
  /// The aligned times from the first row that the file marks as `trained` to the last, if it marks
  /// any.
  std::optional<Range> trained = {};
  bool has_leak = false;  ///< Its column `leak` says that the run that made it had that doubt.
};

/// What is asked of a file of signals. docs/portfolios.md has its columns.
struct SignalReading {
  FormatSettings formats;
  SignalFileSettings matching;
  double most = 0;  ///< A signal larger in size is refused.
  bool are_weights = false;
};

SignalFile read_signals(const std::filesystem::path& path, const Dataset& data,
                        const SignalReading& reading, std::vector<std::string>& warnings);

}  // namespace lockstep
