#pragma once

#include <filesystem>

#include "lockstep/import/import.hpp"

namespace lockstep {

/// Gives a data set other features. Its old features that came from outside stay as columns.
Imported import_dataset(const std::filesystem::path& path, ImportSettings settings);

}  // namespace lockstep
