#pragma once

#include <cstdint>
#include <map>
#include "lockstep/import/dialect.hpp"

namespace lockstep {

/// Finds the centuries in a file whose years have two digits, each of which is first read as the
/// latest that is not in the future. Where its rows are in order, or each symbol's are, the years
/// run on instead. Returns the centuries by which rows lie earlier than they were read, by the line
/// from which that holds.
std::map<std::int64_t, int> find_centuries(const TextFile& file, const Dialect& dialect);

}  // namespace lockstep
