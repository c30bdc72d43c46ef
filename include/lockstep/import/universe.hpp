#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/market.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

/// A user's file of the spans in which each symbol is eligible. docs/portfolios.md has its columns.
struct UniverseFile {
  std::filesystem::path path;
  std::string end;  ///< The value of --universe-end.
  FormatSettings formats;
};

/// Marks the bars that lie in the file's spans, and returns a line for the import's account.
std::string add_universe(const UniverseFile& file, Market& market,
                         std::vector<std::string>& warnings);

/// By row of a data set: whether it lies in the file's spans.
std::vector<std::byte> read_universe(const UniverseFile& file, const Dataset& data,
                                     std::vector<std::string>& warnings);

}  // namespace lockstep
