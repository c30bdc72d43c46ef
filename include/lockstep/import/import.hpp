#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lockstep/data/dataset_writer.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

struct Imported {
  Market market;        ///< By symbol name, and then time.
  std::string account;  ///< Lines that say how the files were read, and what was dropped.
  std::vector<std::string> warnings;
};

/// Each path is a file of bars, or a folder of them.
Imported import_bars(std::span<const std::filesystem::path> paths, const ImportSettings& settings);

}  // namespace lockstep
