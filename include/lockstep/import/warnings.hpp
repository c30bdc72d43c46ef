#pragma once

#include <string>
#include <vector>

#include "lockstep/data/dataset_writer.hpp"

namespace lockstep {

/// What looks wrong and may be right: splits, long gaps, volume that changes its unit, too few
/// bars, symbols spelt almost alike, and extra columns that give the future away. There is one line
/// for each kind.
std::vector<std::string> find_warnings(const Market& market);

}  // namespace lockstep
