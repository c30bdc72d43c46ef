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

SymbolTables::Costs read_costs(const std::filesystem::path& path, const Dataset& data,
                               const FormatSettings& formats, Warnings& warnings);
/// Reads the groups (sectors) of the symbols that have these names.
SymbolTables::Groups read_groups(const std::filesystem::path& path,
                                 std::span<const std::string> names, const FormatSettings& formats,
                                 Warnings& warnings);

/// Gives each symbol its group in the file, and returns a line for the import's account.
std::string add_groups(const std::filesystem::path& path, const FormatSettings& formats,
                       Market& market, Warnings& warnings);

/// The files about symbols that the settings name. An empty name is no file.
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

}  // namespace lockstep
