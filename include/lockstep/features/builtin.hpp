// The set `builtin`. Stored models depend on its bits.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lockstep/core/shard.hpp"
#include "lockstep/data/bars.hpp"

namespace lockstep {

inline constexpr int kBuiltinCount = 51;
/// A bar's features read it and this many bars before it, and nothing else.
inline constexpr int kBuiltinReach = 64;

std::vector<std::string> builtin_names();

/// The features of `bars[rows]`, row by row. The first kBuiltinReach bars of a series lack
/// history, which is taken as flat: they are finite, and unfit to train on.
std::vector<float> builtin_features(std::span<const Bar> bars, Range rows);

}  // namespace lockstep
