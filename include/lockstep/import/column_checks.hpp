#pragma once

#include <string>
#include <vector>

#include "lockstep/import/dialect.hpp"

namespace lockstep {

/// Refuses a file that lacks a price, or whose first values contradict the roles of its columns. A
/// refusal offers a flag only where those values bear it out.
void check_columns(const TextFile& file, const Dialect& dialect, const ImportSettings& settings);

/// Warnings of unused columns that behave as a volume or an adjusted close, where the file has
/// none.
std::vector<std::string> doubt_unused_columns(const TextFile& file, const Dialect& dialect,
                                              const ImportSettings& settings);

}  // namespace lockstep
