#include "lockstep/eval/scores.hpp"

namespace lockstep {

AccountScores::AccountScores(const Comparison& pair, double bars_per_year, bool is_one_account,
                             int threads)
    : own(pair.own.result(bars_per_year)),
      held(pair.held.result(bars_per_year)),
      intervals(bootstrap_sharpe(pair.growths, bars_per_year, threads)) {
  if (is_one_account) benchmark = benchmark_of(own);
  RunningMean excess;
  RunningMean alphas;
  for (const auto& [growth, market] : pair.growths) {
    excess.add(growth - (benchmark == Benchmark::kCash ? 1 : market));
    alphas.add(growth - 1 - own.beta * (market - 1));
  }
  alpha = alphas.mean() * bars_per_year;
  long_share = ratio(static_cast<double>(pair.bars_long), alphas.count);
  excess_return = excess.mean() * bars_per_year;
  information_ratio = excess.mean_over_deviation() * std::sqrt(bars_per_year);
}

TestResult AccountScores::result() const {
  TestResult result{metrics_of(own), metrics_of(held)};
  add_metrics(result.test, {{"sharpe_low", intervals.own.low},
                            {"sharpe_high", intervals.own.high},
                            {"sharpe_over_holding_low", intervals.over_market.low},
                            {"sharpe_over_holding_high", intervals.over_market.high},
                            {"alpha", alpha},
                            {"alpha_low", intervals.alpha.low},
                            {"alpha_high", intervals.alpha.high},
                            {"long_share", long_share},
                            {"excess_return", excess_return},
                            {"information_ratio", information_ratio}});
  return result;
}

Metrics metrics_of(const Measures& measures) {
  return {{"total_return", measures.total_return},
          {"log_return", measures.log_return},
          {"annual_return", measures.annual_return},
          {"sharpe", measures.sharpe},
          {"sortino", measures.sortino},
          {"volatility", measures.volatility},
          {"max_drawdown", measures.max_drawdown},
          {"turnover", measures.turnover},
          {"exposure", measures.exposure},
          {"net_exposure", measures.net_exposure},
          {"beta", measures.beta},
          {"costs", measures.costs},
          {"trades", measures.trades},
          {"round_trips", measures.round_trips},
          {"unfilled", measures.unfilled},
          {"bars", measures.bars},
          {"bars_per_year", measures.bars_per_year}};
}

Metrics metrics_of(const Information& information) {
  return {{"ic", information.ic.mean()},
          {"rank_ic", information.rank_ic.mean()},
          {"icir", information.ic.mean_over_deviation()},
          {"rank_icir", information.rank_ic.mean_over_deviation()}};
}

}  // namespace lockstep
