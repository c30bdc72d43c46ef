#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lockstep/data/dataset.hpp"
#include "lockstep/data/market.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

struct Imported {
  Market market;        ///< The bars, sorted by symbol name and then by time.
  std::string account;  ///< Lines that say how the files were read, and what was dropped.
  std::vector<std::string> warnings;
};

/// Each path is a file of bars, or a folder of them. One path alone may be a data set.
Imported import_bars(std::span<const std::filesystem::path> paths, const ImportSettings& given);

class FeaturePlan;
/// Adds the universe, the joined files, the recipe and the warnings to a market's bars.
void finish_import(const FeaturePlan& plan, const ImportSettings& settings, Imported& imported);

/// Opens a data set. It gets any universe that `reading` names.
Dataset open_dataset(const std::filesystem::path& path, Missing missing,
                     const ImportSettings& reading, const FormatSettings& formats);

}  // namespace lockstep
