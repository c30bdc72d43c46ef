#pragma once

#include "lockstep/data/import/dialect.hpp"

namespace lockstep {

/// Settles the format of times and the decimal mark, from as much of the file as that takes.
void settle_formats(const TextFile& file, const ImportSettings& settings, Dialect& dialect);

}  // namespace lockstep
