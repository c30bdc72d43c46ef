#include "lockstep/eval/strategy.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/model/policy.hpp"

namespace lockstep {
namespace {

/// The fewest rows to read from a file at once. A shorter read would cost more than its rows.
constexpr std::int64_t kLeastRowsRead = 512;

void decide_side_by_side(const MarketData& market_data, std::span<const SymbolRows> parts,
                         OrderCode* orders, const Strategy& strategy) {
  const std::int64_t block =
      std::max(rows_in_a_block(market_data.data) / std::ssize(parts), kLeastRowsRead);
  std::vector<Tape> tapes(parts.size());
  std::vector<Leg> legs;
  for (const SymbolRows& part : parts) {
    Tape& tape = tapes[legs.size()];
    tape.source = {part.symbol, {0, part.rows.begin + 1}};
    legs.push_back({{market_data.terms, part.rows.size() - 1}, &tape, orders});
    orders += part.rows.size();
  }
  while (!legs.empty()) {
    for (const Leg& leg : legs) {
      const std::size_t i = leg.tape - tapes.data();
      const std::int64_t first = tapes[i].source.rows.end - 1;
      const Range rows{first, std::min(first + block + 1, parts[i].rows.end)};
      tapes[i] = read_tape(market_data.data, {parts[i].symbol, rows}, market_data.settings);
    }
    strategy(legs);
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
  return [model, spread](std::span<Leg> legs) {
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

std::vector<OrderCode> place_orders(const MarketData& market_data, const Strategy& strategy,
                                    int threads) {
  const std::span parts(market_data.parts);
  std::vector<OrderCode> orders(market_data.starts.back(), kActions);
  const std::int64_t together =
      std::clamp<std::int64_t>(std::ssize(parts) / threads, 1, kLegsSideBySide);
  parallel_items(threads, divide_up(std::ssize(parts), together), [&](std::int64_t batch) {
    const std::int64_t first = batch * together;
    decide_side_by_side(market_data,
                        parts.subspan(first, std::min(together, std::ssize(parts) - first)),
                        &orders[market_data.starts[first]], strategy);
  });
  return orders;
}

}  // namespace lockstep
