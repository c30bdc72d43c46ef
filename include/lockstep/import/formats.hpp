#pragma once

#include "lockstep/import/dialect.hpp"

namespace lockstep {

/// Finds the format of times and the decimal mark, from as much of the file as that takes.
void choose_formats(const TextFile& file, const ImportSettings& settings, Dialect& dialect);

}  // namespace lockstep
