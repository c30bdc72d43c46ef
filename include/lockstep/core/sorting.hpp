#pragma once

#include <algorithm>
#include <span>
#include <vector>
#include "lockstep/core/portable.hpp"

namespace lockstep {

/// Sorts `values`, of which none may be NaN. `spare` is scratch space.
void sort_floats(std::vector<float>& values, std::vector<float>& spare);

/// The first index from `low` up to `high` at which `holds` is false. It must be false at all later
/// indices too.
template <class Holds>
LOCKSTEP_HD int first_failing(int low, int high, Holds holds) {
  while (low < high) {
    const int middle = low + (high - low) / 2;
    const bool passes = holds(middle);
    low = passes ? middle + 1 : low;
    high = passes ? high : middle;
  }
  return low;
}

}  // namespace lockstep
