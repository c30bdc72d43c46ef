#pragma once

#include "lockstep/import/columns.hpp"

namespace lockstep {

/// Titles for a file that has none, from its first rows: [symbol,] time, [clock,] and then a close
/// or open, high, low, close [and volume].
Fields usual_titles(std::span<const Fields> rows, const std::string& time_format);

}  // namespace lockstep
