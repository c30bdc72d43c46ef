#pragma once

#include "lockstep/import/dialect.hpp"

namespace lockstep {

/// Refuses flags that are wrong whatever the file.
void check_formats(const FormatSettings& settings);

/// Finds the format of times and the decimal mark, from as much of the file as that takes.
void choose_formats(const TextFile& file, const FormatSettings& settings, Dialect& dialect);

}  // namespace lockstep
