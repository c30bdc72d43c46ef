// From an agent to its orders.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lockstep/core/snapshot.hpp"
#include "lockstep/eval/trajectory.hpp"
#include "lockstep/market/market_data.hpp"

namespace lockstep {

/// An action's number, or kActions to stay.
using OrderCode = std::uint8_t;

inline Order order_coded(OrderCode code) { return code == kActions ? Order{} : order_of(code); }

/// One trajectory's way through one tape, whose last row is the first of its next tape.
struct Leg {
  Trajectory trajectory;
  const Tape* tape = nullptr;
  // Where they are not null, `orders` and `results` get one entry for each bar.
  OrderCode* orders = nullptr;
  BarResult* results = nullptr;

  [[nodiscard]] std::int64_t bars() const { return tape->size() - 1; }
  /// Places the order at the close of a row. Rows must come in order.
  void place(std::int64_t row, const Order& order);
};

/// How many legs a strategy does best to take together.
inline constexpr int kLegsSideBySide = 32;

/// Places the order of every bar of some legs, which do not affect each other. Several threads may
/// call it at once.
using Strategy = std::function<void(std::span<Leg> legs)>;

/// An agent's best action at each bar.
Strategy greedy_strategy(const Snapshot& model, double spread);

/// The orders of one trajectory for each part, by position. It reads the bars a block at a time.
std::vector<OrderCode> place_orders(const MarketData& market_data, const Strategy& strategy,
                                    int threads);

}  // namespace lockstep
