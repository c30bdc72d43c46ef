#pragma once

#include "lockstep/portfolio/book_problem.hpp"
#include "lockstep/portfolio/rebalance.hpp"
#include "lockstep/portfolio/symbol_terms.hpp"

namespace lockstep {

/// The columns of the features that --neutral names. It refuses any that the data set lacks.
std::vector<int> neutral_columns(const PortfolioSettings& portfolio, const Dataset& data);

/// The optimiser's limits on the weights, for one data set.
class BookLimits {
 public:
  /// `data` and `terms` must outlive it.
  BookLimits(const Dataset& data, const MarketSettings& market, const SymbolTerms& terms);

  /// The least and the most weight of a symbol that can be traded.
  [[nodiscard]] std::array<double, 2> bounds(int symbol) const { return bounds_[symbol]; }

  /// Those of --neutral and --max-group-weight. `comparison` has the holders' weights in that. The
  /// limit on beta is left out where `risk` is null.
  [[nodiscard]] std::vector<BookProblem::Limit> ranges(std::span<const SymbolSignal> holders,
                                                       std::span<const double> comparison,
                                                       const Covariance* risk) const;

 private:
  void add_features(std::span<const SymbolSignal> holders,
                    std::vector<BookProblem::Limit>& limits) const;

  const SymbolTerms& terms_;
  OptimiserSettings settings_;
  bool is_long_only_;
  bool is_beta_neutral_;
  bool is_group_neutral_;
  Dataset features_;  ///< Has only those of --neutral.
  std::vector<std::array<double, 2>> bounds_;
};

/// Refuses, by name, the optimiser's limits that contradict each other or the data set. The
/// market's files must have been read.
void check_limits(const MarketSettings& market, const Dataset& data);

}  // namespace lockstep
