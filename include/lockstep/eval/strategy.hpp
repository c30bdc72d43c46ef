// From a model to orders.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lockstep/eval/trajectory.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/market/tape.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// An action's number, or kActions to stay.
using OrderCode = std::uint8_t;

inline Order order_coded(OrderCode code) { return code == kActions ? Order{} : order_of(code); }

/// One trajectory's way through one tape, whose last row is the first of its next tape.
struct Leg {
  Trajectory trajectory;
  const Tape* tape = nullptr;
  double signal = 0;  ///< The latest, which trees smooth the next one with.
  // Where they are not null, these get one entry for each bar.
  OrderCode* orders = nullptr;
  BarResult* results = nullptr;

  [[nodiscard]] std::int64_t bars() const { return tape->size() - 1; }
  /// The order at the close of a row, the rows coming in order.
  void place(std::int64_t row, const Order& order);
};

/// Legs that a strategy does best to take together.
inline constexpr int kLegsSideBySide = 32;

/// Places the order of every bar of some legs, which do not affect each other. Several threads may
/// call it at once, and each says how many more it can spare.
using Strategy = std::function<void(std::span<Leg> legs, int threads)>;

/// An agent's best action at each bar.
Strategy greedy_strategy(const Snapshot& model, double spread);

/// How a forest's predictions become orders. Models hold this byte for byte.
struct SignalRule {
  double smoothing = 0;
  double threshold = 0;

  static SignalRule of(const Snapshot& model) { return model.get<SignalRule>("rule").at(0); }
  void add_to(Snapshot& model) const { model.put("rule", std::array{*this}); }
};

/// For each row: the predicted value, or the chance of up less that of down. Each is then mixed
/// with `smoothing` of the one before, which for the first is `latest`.
std::vector<double> tree_signal(const Forest& forest, std::span<const float> predictions,
                                double smoothing, double latest = 0);

/// Targets the sign of a signal that passes the threshold, and otherwise stays.
inline Order follow_signal(double signal, double threshold) {
  if (std::abs(signal) <= threshold) return {};
  return market_order(signal > 0 ? 1 : -1);
}

Strategy tree_strategy(const Snapshot& model);

/// Bars to trade, and the terms.
struct Venue {
  Venue(const Dataset& panel, const Window& bars, const MarketSettings& settings);

  const Dataset& data;
  Window window;
  MarketSettings market;
  std::vector<SymbolRows> parts;  ///< The symbols that have bars. Each has one result less.
  Terms terms;

  /// At which some rows of a part are stamped. Without /time, the parts are aligned at their ends.
  [[nodiscard]] SharedArray<std::int64_t> times(const SymbolRows& part, Range rows) const;
  /// Collective: a hash of all that trading it reads.
  [[nodiscard]] std::uint64_t digest(const World& world, int threads) const;
};

/// The orders of one trajectory for each part, end to end. It reads the bars a block at a time.
std::vector<OrderCode> decide(const Venue& venue, const Strategy& strategy, int threads);

}  // namespace lockstep
