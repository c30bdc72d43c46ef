// How large a signal must be to change the position.
#pragma once

#include <optional>

#include "lockstep/eval/simulation.hpp"

namespace lockstep {

/// By part: a number for each row, whose sign is the position to take.
using Signals = std::vector<SharedArray<double>>;

Book following(const Signals& signals, double threshold, const Terms& terms);

struct BestThreshold {
  double threshold = 0;
  Measures measures;
};

/// The threshold with the highest return here, the returns of so many neighbours counted in. With
/// `given`, that one and no other.
BestThreshold choose_threshold(const Venue& venue, const Signals& signals, int neighbours,
                               std::optional<double> given, int threads);

/// For a forest, on its validation window.
BestThreshold choose_tree_threshold(const Venue& venue, const Forest& forest,
                                    const BoostingSettings& settings, int threads);

}  // namespace lockstep
