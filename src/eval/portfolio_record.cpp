#include "lockstep/eval/portfolio_record.hpp"

#include <cmath>
#include "lockstep/eval/measures.hpp"

namespace lockstep {

void keep_newest_weights(const AccountsBlock& block, std::vector<Portfolio::Target>& newest) {
  if (block.rebalances.count > 0) newest.clear();
  for (const Portfolio::Target& target : block.targets) {
    if (target.time == block.rebalances.latest_time) newest.push_back(target);
  }
}

void PortfolioRecord::add_weights(const AccountsBlock& block) {
  rebalances.add(block.rebalances);
  keep_newest_weights(block, newest_weights);
  for (const Portfolio::Target& target : block.targets)
    weight_sums[target.symbol].at(target.weight < 0 ? 1 : 0) += target.weight;
}

void PortfolioRecord::add_return(double time, const BarResult& bar) {
  const double excess = bar.excess_growth() - 1;
  returns_.add(excess);
  costs_.add(bar.costs);
  products_ += excess * bar.costs;
  latest_returns_.push_back(excess);
  if (latest_returns_.size() < kVolatilityWindow) return;
  RunningMean window;
  for (const double own : latest_returns_) window.add(own);
  rolling_variances.add({time, std::pow(window.deviation(), 2)});
  latest_returns_.pop_front();
}

void PortfolioRecord::add(const AccountsBlock& block) {
  add_weights(block);
  for (std::size_t i = 0; i < block.risks.size(); ++i) {
    attribution.add(block.risks[i].attribution, 1 + finite_return(log_equity_));
    log_equity_ += log_growth(block.whole[kModel][i].growth);
    expected_variance.add(block.risks[i].variance);
    if (!std::isnan(block.risks[i].variance))
      expected_variances.add({static_cast<double>(block.times[i]), block.risks[i].variance});
  }
  for (std::size_t i = 0; i < block.sides.size(); ++i) {
    const auto time = static_cast<double>(block.times[i]);
    const BarResult& bar = block.whole[kModel][i];
    add_return(time, bar);
    gross_exposure.add(block.sides[i].gross_exposure);
    gross_exposures.add({time, block.sides[i].gross_exposure});
    turnover.add({time, bar.turnover});
    excess_curve.add({time, excess_ += bar.growth - block.whole[kBuyAndHold][i].growth});
    for (std::size_t side = 0; side < 2; ++side)
      side_curves.at(side).add({time, side_returns.at(side) += block.sides[i].returns.at(side)});
  }
}

double PortfolioRecord::sharpe_at_costs(double multiple) const {
  const double spared = 1 - multiple;
  return RunningMean{returns_.count, returns_.sum + spared * costs_.sum,
                     returns_.squares + spared * (2 * products_ + spared * costs_.squares)}
      .mean_over_deviation();
}

}  // namespace lockstep
