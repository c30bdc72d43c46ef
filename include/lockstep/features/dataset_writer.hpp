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
  std::vector<std::string> unknown_features;  ///< NaN in every row after the warm-up.
};

/// Writes the file, whole or not at all. It replaces a data set as Lockstep wrote it. Any other
/// HDF5 file is kept under a new name, and a file of another kind is refused.
WrittenDataset write_dataset(const std::filesystem::path& path, const Market& market, int threads);

/// The same data set, in memory. Errors speak of `name`.
Dataset make_dataset(const std::string& name, const Market& market, int threads);

}  // namespace lockstep
