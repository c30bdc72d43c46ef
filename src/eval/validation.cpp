#include "lockstep/eval/validation.hpp"

#include "lockstep/eval/accounting.hpp"
#include "lockstep/eval/thresholds.hpp"

namespace lockstep {

std::vector<Validated> validate_predictions(const Dataset& data, const Window& window,
                                            const Predictor& model, const ValidationScore& loss,
                                            std::span<const TradingSettings> variants,
                                            int threads) {
  if (window.bars() == 0) return {{std::nullopt, given_rule(variants[0].signal)}};
  const MarketData market_data(data, window, variants[0].market);
  const SharedArray<double> signals = smooth_by_symbol(
      market_data, predict_signals(market_data, model, threads), variants[0].signal.smoothing);
  std::vector<Validated> results =
      accounting_of(market_data.settings).validate(market_data, signals, variants, threads);
  for (Validated& result : results) {
    if (!variants[0].label.is_column() || !result.score) continue;
    result.score->score = loss.score;
    add_metrics(result.score->metrics, loss.metrics);
  }
  return results;
}

}  // namespace lockstep
