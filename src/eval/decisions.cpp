#include "lockstep/eval/decisions.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/table_scores.hpp"

namespace lockstep {

// Models of format 1 hold the first two numbers alone.
SignalRule SignalRule::of(const Snapshot& model) {
  std::vector<double> numbers = model.get<double>("rule");
  numbers.resize(4);
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::vector<double> tree_signal(const Forest& forest, std::span<const float> predictions,
                                double smoothing, double latest) {
  std::vector<double> signals;
  for (; !predictions.empty(); predictions = predictions.subspan(forest.outputs())) {
    double signal = predictions[0];
    if (forest.loss == Loss::kLogistic) signal = 2 * signal - 1;
    if (forest.loss == Loss::kSoftmax) signal = predictions[forest.outputs() - 1] - signal;
    latest = smoothing * latest + (1 - smoothing) * signal;
    signals.push_back(latest);
  }
  return signals;
}

std::int64_t signal_reach(double smoothing) {
  constexpr double kForgotten = 1e-19;
  return smoothing > 0 ? std::llround(std::log(kForgotten) / std::log(smoothing)) + 1 : 0;
}

SharedArray<double> predict_signals(const Venue& venue, const Forest& forest, double smoothing,
                                    int threads, const Heartbeat& heartbeat) {
  const std::vector<RowBlock> blocks = cut_into_blocks(venue.parts, rows_in_a_block(venue.data));
  std::vector<double> signals(venue.starts.back());
  parallel_items(threads, std::ssize(blocks), [&](std::int64_t i) {
    heartbeat();
    std::ranges::copy(tree_signal(forest, predict_rows(venue.data, blocks[i].rows, forest, 1), 0),
                      &signals[blocks[i].position]);
  });
  for (std::size_t part = 0; part < venue.parts.size() && smoothing > 0; ++part) {
    double latest = 0;
    for (std::int64_t i = venue.starts[part]; i < venue.starts[part + 1]; ++i)
      signals[i] = latest = smoothing * latest + (1 - smoothing) * signals[i];
  }
  return signals;
}

Decisions decide(const Venue& venue, const Snapshot& model, int threads,
                 const Heartbeat& heartbeat) {
  if (model.has("rule")) {
    const SignalRule rule = SignalRule::of(model);
    return {
        {}, predict_signals(venue, Forest::from(model), rule.smoothing, threads, heartbeat), rule};
  }
  const Strategy greedy = greedy_strategy(model, venue.market.spread);
  const auto strategy = [&](std::span<Leg> legs) {
    heartbeat();
    greedy(legs);
  };
  return {place_orders(venue, strategy, threads)};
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
