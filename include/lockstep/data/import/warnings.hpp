#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/data/dataset_writer.hpp"

namespace lockstep {

/// The median time from one bar to the next; nothing for a single bar.
std::optional<std::int64_t> bar_length(const Series& series);

/// What looks wrong and may be right: splits, long gaps, volume that changes its unit, too few
/// bars, symbols spelt almost alike, and extra columns that give the future away. There is one line
/// for each kind.
std::vector<std::string> find_warnings(const Market& market);

}  // namespace lockstep
