#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "lockstep/data/bars.hpp"

namespace lockstep {

/// The bars in CSV files, by symbol name and then time. A file without a symbol column is one
/// symbol, named after it.
std::vector<Series> import_bars(std::span<const std::filesystem::path> files);

}  // namespace lockstep
