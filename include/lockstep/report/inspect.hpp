#pragma once

#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// The summary of a data set, or of a run as far as it has come.
Json inspect(const std::filesystem::path& path);

/// As `inspect` gives it, but without reading the features.
Json summarise_dataset(const Dataset& data);

}  // namespace lockstep
