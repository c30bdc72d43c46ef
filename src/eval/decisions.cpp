#include "lockstep/eval/decisions.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/model/model.hpp"
#include "lockstep/model/rows.hpp"

namespace lockstep {

std::vector<double> predict_signals(const MarketData& market_data, const Predictor& model,
                                    int threads, const Heartbeat& heartbeat) {
  const TraceRange range("predict");
  if (can_predict_on_device(market_data.data, model)) {
    heartbeat();
    return model.signals(predict_on_device(market_data.data, market_data.parts, model));
  }
  const std::vector<RowBlock> blocks =
      cut_into_blocks(market_data.parts, rows_in_a_block(market_data.data));
  std::vector<double> signals(market_data.starts.back());
  parallel_items(threads, std::ssize(blocks), [&](std::int64_t i) {
    heartbeat();
    const std::vector<float> predictions = predict_rows(market_data.data, blocks[i].rows, model, 1);
    std::ranges::copy(model.signals(predictions), &signals[blocks[i].position]);
  });
  return signals;
}

SharedArray<double> smooth_by_symbol(const MarketData& market_data, std::vector<double> signals,
                                     double smoothing) {
  for (std::size_t i = 0; i < market_data.parts.size() && smoothing > 0; ++i)
    smooth_signals(
        std::span(signals).subspan(market_data.starts[i], market_data.parts[i].rows.size()),
        smoothing);
  return signals;
}

namespace {

/// Smooths each symbol's signals on from those of its rows before the window, as live orders do.
void smooth_from_history(const MarketData& market_data, const Predictor& model, double smoothing,
                         int threads, std::span<double> signals) {
  const Dataset& data = market_data.data;
  std::vector<SymbolRows> before;
  for (const auto& [symbol, rows] : market_data.parts) {
    const std::int64_t first = std::max(data.symbols()[symbol].rows.begin + data.warmup(),
                                        rows.begin - signal_reach(smoothing));
    before.push_back({symbol, {std::min(first, rows.begin), rows.begin}});
  }
  const MarketData history(data, before, market_data.settings);
  const SharedArray<double> earlier =
      smooth_by_symbol(history, predict_signals(history, model, threads), smoothing);
  for (std::size_t i = 0; i < before.size(); ++i)
    smooth_signals(signals.subspan(market_data.starts[i], market_data.parts[i].rows.size()),
                   smoothing, before[i].rows.empty() ? 0 : earlier[history.starts[i + 1] - 1]);
}

}  // namespace

Decisions decide(const MarketData& market_data, const Snapshot& model, int threads,
                 const Heartbeat& heartbeat) {
  if (output_of(model) == Output::kPredictions) {
    const SignalRule rule = SignalRule::of(model);
    const SharedPredictor predictor = load_predictor(model);
    std::vector<double> signals = predict_signals(market_data, *predictor, threads, heartbeat);
    if (rule.smoothing > 0 && market_data.settings.portfolio.kind().has_limits()) {
      smooth_from_history(market_data, *predictor, rule.smoothing, threads, signals);
      return {{}, std::move(signals), rule};
    }
    return {{}, smooth_by_symbol(market_data, std::move(signals), rule.smoothing), rule};
  }
  const Strategy greedy = greedy_strategy(model, market_data.settings.spread);
  const auto strategy = [&](std::span<Leg> legs) {
    heartbeat();
    greedy(legs);
  };
  return {place_orders(market_data, strategy, threads)};
}

SharedArray<double> mean_signals(std::span<const Decisions> members) {
  if (members.size() == 1) return members[0].signals;
  std::vector<double> mean(members[0].signals.size());
  for (const Decisions& member : members)
    std::ranges::transform(mean, member.signals, mean.begin(), std::plus());
  for (double& signal : mean) signal /= static_cast<double>(members.size());
  return mean;
}

}  // namespace lockstep
