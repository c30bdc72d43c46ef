#pragma once

#include <filesystem>
#include <vector>

#include "lockstep/data/bars.hpp"

namespace lockstep {

/// All that a data set holds but its features.
struct Market {
  std::vector<Series> series;
  std::vector<double> expected_returns;  ///< Of a generated market; otherwise empty.
  std::vector<std::string> extra_names;
  bool closes_only = false;
};

/// Computes the features and writes the file, whole or not at all. It replaces an earlier HDF5
/// file, and no other kind.
void write_dataset(const std::filesystem::path& path, const Market& market, int threads);

}  // namespace lockstep
