#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>
#include "lockstep/eval/accounts.hpp"
#include "lockstep/eval/forecast.hpp"
#include "lockstep/eval/outline.hpp"

namespace lockstep {

/// Puts the weights of the block's last rebalance, if it has one, in place of `newest`.
void keep_newest_weights(const AccountsBlock& block, std::vector<Portfolio::Target>& newest);

/// What a ledger keeps of one account, beside what any account has.
struct PortfolioRecord {
  /// The bars over which `rolling_variance` is taken: a quarter of a year of daily ones.
  static constexpr std::size_t kVolatilityWindow = 63;

  void add(const AccountsBlock& block);
  /// The Sharpe ratio of one bar, had the same trades paid `multiple` times their costs.
  [[nodiscard]] double sharpe_at_costs(double multiple) const;

  RebalanceTally rebalances;
  std::vector<Portfolio::Target> newest_weights;  ///< Those of the latest rebalance.
  /// By symbol: the sum of its long weights over all rebalances, and that of its short ones.
  std::map<int, std::array<double, 2>> weight_sums;
  Attribution attribution;  ///< The parts of the return over all its bars.
  RunningMean expected_variance;
  Outline expected_variances;  ///< Yearly, as the risk model gave them.
  Outline rolling_variances;   ///< Of one bar's return.
  RunningMean gross_exposure;
  Outline gross_exposures;
  Outline turnover;
  /// The sum of the long side's returns so far, and of the short side's.
  std::array<double, 2> side_returns{};
  std::array<Outline, 2> side_curves;
  Outline excess_curve;  ///< The sum of its returns less the comparison's.

 private:
  void add_weights(const AccountsBlock& block);
  void add_return(double time, const BarResult& bar);

  double log_equity_ = 0;
  double excess_ = 0;
  std::deque<double> latest_returns_;
  // Sums over the bars' returns beyond cash, and over their costs.
  RunningMean returns_;
  RunningMean costs_;
  double products_ = 0;
};

}  // namespace lockstep
