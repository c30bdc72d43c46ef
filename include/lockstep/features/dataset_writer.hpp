// From a market to a data set, by way of its recipe.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lockstep/data/dataset.hpp"
#include "lockstep/data/market.hpp"

namespace lockstep {

/// Writes the file, whole or not at all. It replaces an earlier HDF5 file, and no other kind.
/// Returns the features that are NaN in every row after the warm-up.
std::vector<std::string> write_dataset(const std::filesystem::path& path, const Market& market,
                                       int threads);

/// The same data set, in memory. Errors speak of `name`.
Dataset make_dataset(const std::string& name, const Market& market, int threads);

}  // namespace lockstep
