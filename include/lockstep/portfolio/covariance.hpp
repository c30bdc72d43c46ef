#pragma once

#include <span>
#include <vector>

namespace lockstep {

/// The covariance of some symbols' returns over one bar, as a few uncorrelated factors of unit
/// variance and each symbol's own variance. No matrix of symbols by symbols is ever formed.
struct Covariance {
  int factors = 0;
  std::vector<double> loadings;  ///< By [symbol][factor].
  std::vector<double> own;       ///< Each symbol's idiosyncratic variance, which is above 0.

  [[nodiscard]] std::span<const double> loadings_of(std::size_t symbol) const {
    return std::span(loadings).subspan(symbol * factors, factors);
  }
  [[nodiscard]] double variance_of(std::size_t symbol) const;
  /// The variance of a portfolio that has these weights.
  [[nodiscard]] double variance(std::span<const double> weights) const;
  /// Each symbol's beta to a portfolio that has these weights.
  [[nodiscard]] std::vector<double> betas(std::span<const double> weights) const;
};

}  // namespace lockstep
