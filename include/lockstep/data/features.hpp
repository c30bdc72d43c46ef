#pragma once

#include <span>
#include <string>
#include <vector>

#include "lockstep/core/shard.hpp"
#include "lockstep/data/bars.hpp"

namespace lockstep {

inline constexpr int kFeatureCount = 51;
/// A bar's features read it and this many bars before it, and nothing else.
inline constexpr int kFeatureWindow = 64;

std::vector<std::string> feature_names();

/// The features of `bars[rows]`, row by row. The first kFeatureWindow bars of a series lack
/// history, which is taken as flat: they are finite, and unfit to train on.
std::vector<float> compute_features(std::span<const Bar> bars, Range rows, int threads);

}  // namespace lockstep
