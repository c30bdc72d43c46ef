// The user's files that say something of a data set's symbols. docs/portfolios.md has their
// columns.
#pragma once

#include <filesystem>

#include "lockstep/data/dataset.hpp"
#include "lockstep/data/market.hpp"
#include "lockstep/data/symbol_tables.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

using Warnings = std::vector<std::string>;

/// Marks the bars that lie in the file's spans, and returns a line for the import's account.
std::string add_universe(const std::filesystem::path& path, const FormatSettings& formats,
                         Market& market, Warnings& warnings);

/// By row of a data set: whether it lies in the file's spans.
std::vector<std::byte> read_universe(const std::filesystem::path& path, const Dataset& data,
                                     const FormatSettings& formats, Warnings& warnings);

SymbolTables::Costs read_costs(const std::filesystem::path& path, const Dataset& data,
                               const FormatSettings& formats, Warnings& warnings);
/// The groups of the symbols that have these names.
SymbolTables::Groups read_groups(const std::filesystem::path& path,
                                 std::span<const std::string> names, const FormatSettings& formats,
                                 Warnings& warnings);

/// Gives each symbol its group in the file, and returns a line for the import's account.
std::string add_groups(const std::filesystem::path& path, const FormatSettings& formats,
                       Market& market, Warnings& warnings);

/// What the settings name. An empty name is no file.
struct SymbolFiles {
  std::string costs;
  std::string cash_rate;  ///< A file, or else one rate.
  std::vector<std::string> groups;
  std::string bounds;
  std::string benchmark_weights;
};

/// Returns `tables` with those of these files that it does not hold yet.
SymbolTables add_symbol_files(SymbolTables tables, const SymbolFiles& files, const Dataset& data,
                              const FormatSettings& formats, Warnings& warnings);

/// The shares of each of the data set's symbols.
std::vector<double> read_holdings(const std::filesystem::path& path, const Dataset& data,
                                  const FormatSettings& formats, Warnings& warnings);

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

/// A signal larger in size than `most` is refused.
SignalFile read_signals(const std::filesystem::path& path, const Dataset& data,
                        const FormatSettings& formats, double most, Warnings& warnings);

}  // namespace lockstep
