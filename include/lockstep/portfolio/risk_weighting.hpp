// Ways to divide one side of a book by risk alone.
#pragma once

#include "lockstep/portfolio/covariance.hpp"

namespace lockstep {

/// The long weights, summing to 1, that have the least variance. None is above its `most`; where
/// those sum to less than 1, each is at its most.
std::vector<double> minimum_variance(Covariance risk, std::span<const double> most);

/// The long weights, summing to 1, whose contributions to the variance are in proportion to
/// `budgets`, which are above 0.
std::vector<double> risk_parity(const Covariance& risk, std::span<const double> budgets);

}  // namespace lockstep
