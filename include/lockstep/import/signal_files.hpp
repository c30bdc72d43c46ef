#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

/// A file of signals, aligned to the rows of the data set.
struct SignalFile {
  std::vector<double> signals;  ///< Each row's signal; NaN where the file gives none.
  /// Each row's fold, from 0, or -1 for none. Empty where the file has no such column.
  std::vector<std::int16_t> folds;
  /// The aligned times from the first row that the file marks as `trained` to the last, if it marks
  /// any.
  std::optional<Range> trained = {};
  /// The file's column `leak` says that its run was suspected of look-ahead bias.
  bool has_leak = false;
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
