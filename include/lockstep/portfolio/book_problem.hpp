// The best weights for a forecast, given risk, costs and limits.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>
#include "lockstep/portfolio/covariance.hpp"

namespace lockstep {

/// Maximises  alpha·w − aversion / 2 × variance(w − centre) − costs  over the weights w, within
/// limits.
struct BookProblem {
  /// One symbol. Its return and costs are for one bar, as fractions of the value.
  struct Asset {
    double alpha = 0;
    double centre = 0;
    double held = 0;
    double low = -HUGE_VAL;
    double high = HUGE_VAL;
    double buying = 0;
    double selling = 0;
    double impact = 0;  ///< Market impact: the cost is this times the square of the weight traded.
    /// The cost of a short position for one bar, as a fraction of its value.
    double borrowing = 0;
  };

  /// A range for the weights' sum, each times its symbol's exposure. Exposures are about 1 in size,
  /// or less.
  struct Limit {
    std::string flag;  ///< The flag that names this limit in a message.
    std::vector<double> exposures;
    double low = 0;
    double high = 0;
  };

  std::vector<Asset> assets;
  Covariance risk;
  double aversion = 1;
  std::vector<Limit> limits;
  std::optional<double> net;   ///< The sum of the weights.
  double leverage = HUGE_VAL;  ///< The limit on gross exposure: the sum of the absolute weights.
  double turnover = HUGE_VAL;  ///< The limit on the sum of the absolute changes of weight.
};

struct BookSolution {
  std::vector<double> weights;
  /// Where the limits cannot all be met, the turnover gives way first, then the ranges, the net and
  /// last the leverage, each as little as it can. An asset's own bounds always hold.
  bool meets_limits = true;
  std::vector<double> multipliers;  ///< The Lagrange multipliers of the factors and the limits.
};

/// Solves for the weights by Newton's method on the dual, which has one variable for each factor
/// and limit. Any `multipliers` are a warm start, from a problem like this one.
BookSolution solve_book(const BookProblem& problem, std::span<const double> multipliers = {});

}  // namespace lockstep
