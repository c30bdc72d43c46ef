#include "lockstep/eval/validation.hpp"

#include <map>
#include "lockstep/eval/accounting.hpp"
#include "lockstep/eval/thresholds.hpp"

namespace lockstep {

std::vector<Validated> validate_predictions(const Dataset& data, const Window& window,
                                            const Predictor& model, const ValidationScore& loss,
                                            std::span<const TradingSettings> variants,
                                            int threads) {
  if (window.bars() == 0) return {{std::nullopt, given_rule(variants[0].signal)}};
  const MarketData market_data(data, window, variants[0].market);
  const std::vector<double> signals = predict_signals(market_data, model, threads);
  std::map<std::optional<double>, std::vector<std::size_t>> by_smoothing;
  for (std::size_t i = 0; i < variants.size(); ++i)
    by_smoothing[variants[i].signal.smoothing].push_back(i);
  std::vector<Validated> results(variants.size());
  for (const auto& [smoothing, indices] : by_smoothing) {
    std::vector<TradingSettings> alike;
    for (const std::size_t i : indices) alike.push_back(variants[i]);
    const std::vector<Validated> own =
        accounting_of(market_data.settings)
            .validate(market_data, smooth_by_symbol(market_data, signals, smoothing.value_or(0)),
                      alike, threads);
    for (std::size_t i = 0; i < own.size(); ++i) results[indices[i]] = own[i];
  }
  for (Validated& result : results) {
    if (!variants[0].label.is_column() || !result.score) continue;
    result.score->score = loss.score;
    add_metrics(result.score->metrics, loss.metrics);
  }
  return results;
}

}  // namespace lockstep
