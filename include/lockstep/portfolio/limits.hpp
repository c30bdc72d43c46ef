#pragma once

#include "lockstep/portfolio/book_problem.hpp"
#include "lockstep/portfolio/rebalance.hpp"
#include "lockstep/portfolio/symbol_terms.hpp"

namespace lockstep {

/// The columns of the features that --neutral names. It refuses any that the data set lacks.
std::vector<int> neutral_columns(const PortfolioSettings& portfolio, const Dataset& data);

/// Pairs the holders' symbols with their nonzero values, by ascending symbol.
std::vector<Weight> by_symbol(std::span<const SymbolSignal> holders,
                              std::span<const double> values);

/// The limits on a book's weights, for one data set.
class BookLimits {
 public:
  /// `data` and `terms` must outlive the limits.
  BookLimits(const Dataset& data, const MarketSettings& market, const SymbolTerms& terms);

  /// The least and the most weight of a symbol that can be traded.
  [[nodiscard]] std::array<double, 2> bounds(int symbol) const { return bounds_[symbol]; }

  /// The limits that --neutral and --max-group-weight set. `comparison` has the holders' benchmark
  /// weights. The limit on beta is left out where `risk` is null.
  [[nodiscard]] std::vector<BookProblem::Limit> ranges(std::span<const SymbolSignal> holders,
                                                       std::span<const double> comparison,
                                                       const Covariance* risk) const;

  /// The symbols that are held, and have no bar now.
  [[nodiscard]] std::vector<SymbolSignal> halted_holdings(const ReturnForecast& forecast,
                                                          const AccountState& account) const;
  /// Gives a problem its holdings, bounds, leverage and turnover. The first `eligible` of the
  /// holders are candidates, and the others halted.
  void add_holdings(BookProblem& problem, std::span<const SymbolSignal> holders,
                    std::size_t eligible, const AccountState& account) const;
  [[nodiscard]] Rebalance rebalance_of(std::span<const SymbolSignal> holders,
                                       const BookSolution& solution) const;

 private:
  void add_features(std::span<const SymbolSignal> holders,
                    std::vector<BookProblem::Limit>& limits) const;

  const SymbolTerms& terms_;
  OptimiserSettings settings_;
  double leverage_;
  bool is_long_only_;
  bool is_beta_neutral_;
  bool is_group_neutral_;
  Dataset data_;  ///< The data set, with only the features that --neutral names.
  std::vector<std::array<double, 2>> bounds_;
};

/// Refuses, by name, the optimiser's limits that contradict each other or the data set. The
/// market's files must have been read.
void check_limits(const MarketSettings& market, const Dataset& data);

}  // namespace lockstep
