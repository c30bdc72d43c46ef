// What trees learn to predict of a row. `ahead` begins with the move from that row's close.
#pragma once

#include <span>

#include "lockstep/market/step.hpp"

namespace lockstep {

inline constexpr double kBasisPoints = 1e4;

/// Over all of `ahead`, in basis points.
double forward_return(std::span<const Move<double>> ahead);

/// 1 where the price first passes the upper barrier, and -1 the lower. 0 where it passes neither
/// within `ahead`, or both inside one bar.
double barrier_outcome(std::span<const Move<double>> ahead);

}  // namespace lockstep
