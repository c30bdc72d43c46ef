// From a market to a data set, by way of its recipe.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lockstep/data/dataset.hpp"
#include "lockstep/data/market.hpp"

namespace lockstep {

struct WrittenDataset {
  Dataset data;
  /// The features that are NaN in every row after the warm-up.
  std::vector<std::string> unknown_features;
};

/// Writes the file, whole or not at all. It replaces a data set as Lockstep wrote it. Any other
/// HDF5 file is kept under a new name, and a file of another kind is refused.
WrittenDataset write_dataset(const std::filesystem::path& path, const Market& market, int threads);

/// Makes the data set that `write_dataset` would write, but in memory. Errors call it `name`.
Dataset make_dataset(const std::string& name, const Market& market, int threads);

}  // namespace lockstep
