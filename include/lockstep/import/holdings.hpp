#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

/// The shares of each of the data set's symbols, from a user's file or a broker's export.
std::vector<double> read_holdings(const std::filesystem::path& path, const Dataset& data,
                                  const FormatSettings& formats,
                                  std::vector<std::string>& warnings);

}  // namespace lockstep
