#include "lockstep/eval/strategy.hpp"

#include <atomic>
#include <numeric>

#include "lockstep/core/hash.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/learn/policy.hpp"

namespace lockstep {
namespace {

/// Shorter reads from a file would cost more than their rows.
constexpr std::int64_t kLeastRowsRead = 512;

void decide_side_by_side(const Venue& venue, std::span<const SymbolRows> parts, OrderCode* orders,
                         const Strategy& strategy, int threads) {
  const std::int64_t block =
      std::max(rows_in_a_block(venue.data) / std::ssize(parts), kLeastRowsRead);
  std::vector<Tape> tapes(parts.size());
  std::vector<Leg> legs;
  for (const SymbolRows& part : parts) {
    Tape& tape = tapes[legs.size()];
    tape.source = {part.symbol, {0, part.rows.begin + 1}};
    legs.push_back({{venue.terms, part.rows.size() - 1}, &tape, 0, orders});
    orders += part.rows.size() - 1;
  }
  while (!legs.empty()) {
    for (const Leg& leg : legs) {
      const std::size_t i = leg.tape - tapes.data();
      const std::int64_t first = tapes[i].source.rows.end - 1;
      const Range rows{first, std::min(first + block + 1, parts[i].rows.end)};
      tapes[i] = read_tape(venue.data, {parts[i].symbol, rows}, venue.market);
    }
    strategy(legs, threads);
    for (Leg& leg : legs) leg.orders += leg.bars();
    std::erase_if(legs, [](const Leg& leg) { return leg.trajectory.has_ended(); });
  }
}

}  // namespace

void Leg::place(std::int64_t row, const Order& order) {
  if (orders != nullptr && !trajectory.has_ended()) orders[row] = action_of(order);
  const BarResult result = trajectory.step(tape->moves[row], order);
  if (results != nullptr) results[row] = result;
}

Strategy greedy_strategy(const Snapshot& model, double spread) {
  return [model, spread](std::span<Leg> legs, int /*threads*/) {
    Policy policy(model, spread, static_cast<int>(legs.size()));
    std::vector<Leg*> going;
    for (Leg& leg : legs) going.push_back(&leg);
    for (std::int64_t row = 0;; ++row) {
      std::erase_if(going, [row](const Leg* leg) { return row == leg->bars(); });
      const auto count = static_cast<int>(going.size());
      if (count == 0) return;
      for (int i = 0; i < count; ++i)
        policy.set_state(i, going[i]->tape->features_at(row), going[i]->trajectory.account());
      policy.run(count);
      for (int i = 0; i < count; ++i) going[i]->place(row, order_of(policy.action(i)));
    }
  };
}

std::vector<double> tree_signal(const Forest& forest, std::span<const float> predictions,
                                double smoothing, double latest) {
  std::vector<double> signals;
  for (; !predictions.empty(); predictions = predictions.subspan(forest.outputs())) {
    double signal = predictions[0];
    if (forest.loss == Loss::kLogistic) signal = 2 * signal - 1;
    if (forest.loss == Loss::kSoftmax) signal = predictions[2] - signal;
    latest = smoothing * latest + (1 - smoothing) * signal;
    signals.push_back(latest);
  }
  return signals;
}

Strategy tree_strategy(const Snapshot& model) {
  return [forest = Forest::from(model), rule = SignalRule::of(model)](std::span<Leg> legs,
                                                                      int threads) {
    for (Leg& leg : legs) {
      const std::vector<double> signals = tree_signal(
          forest, forest.predict(leg.tape->features, threads), rule.smoothing, leg.signal);
      for (std::int64_t row = 0; row < leg.bars(); ++row)
        leg.place(row, follow_signal(leg.signal = signals[row], rule.threshold));
    }
  };
}

Venue::Venue(const Dataset& panel, const Window& bars, const MarketSettings& settings)
    : data(panel),
      window(bars),
      market(settings),
      parts(bars.parts()),
      terms{make_rules<double>(market, bars.bars_per_year, data.prices() == Prices::kCloses),
            market.episode_length} {}

SharedArray<std::int64_t> Venue::times(const SymbolRows& part, Range rows) const {
  if (data.has_time()) return data.times(rows);
  std::vector<std::int64_t> counts(rows.size());
  std::iota(counts.begin(), counts.end(), window.period.end - (part.rows.end - rows.begin));
  return counts;
}

std::uint64_t Venue::digest(const World& world, int threads) const {
  std::atomic<std::uint64_t> sum = 0;
  if (world.is_root()) {
    std::vector<std::int64_t> all;
    for (const SymbolRows& part : parts) {
      const SharedArray<std::int64_t> own = times(part, {part.rows.begin + 1, part.rows.end});
      all.insert(all.end(), own.begin(), own.end());
    }
    sum = hash_bytes(std::as_bytes(std::span(all)), 0);
  }
  const std::vector<RowBlock> blocks = cut_into_blocks(parts, rows_in_a_block(data));
  const Range own = shard(std::ssize(blocks), world.size(), world.rank());
  parallel_items(threads, own.size(), [&](std::int64_t i) {
    const Tape tape = read_tape_block(data, blocks[own.begin + i], market);
    sum += tape.digest(tape.size());
  });
  return world.sum(sum);
}

std::vector<OrderCode> decide(const Venue& venue, const Strategy& strategy, int threads) {
  const std::span parts(venue.parts);
  std::vector<OrderCode> orders(count_rows(parts) - parts.size(), kActions);
  const std::int64_t together =
      std::clamp<std::int64_t>(std::ssize(parts) / threads, 1, kLegsSideBySide);
  const std::int64_t batches = divide_up(std::ssize(parts), together);
  parallel_items(threads, batches, [&](std::int64_t batch) {
    const std::int64_t first = batch * together;
    decide_side_by_side(venue, parts.subspan(first, std::min(together, std::ssize(parts) - first)),
                        &orders[count_rows(parts.first(first)) - first], strategy,
                        batches == 1 ? threads : 1);
  });
  return orders;
}

}  // namespace lockstep
