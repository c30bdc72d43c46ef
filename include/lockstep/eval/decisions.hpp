// What a model says of each row of a venue, and the orders that come of it in separate accounts.
#pragma once

#include "lockstep/eval/strategy.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// A threshold that no prediction reaches, since those are floats.
inline constexpr double kNeverTrades = 1e39;

/// How a forest's predictions become orders.
struct SignalRule {
  double smoothing = 0;
  double threshold = 0;       ///< A larger signal sets the position, and any other leaves it.
  double exit_threshold = 0;  ///< A smaller signal closes it.
  double full_signal = 0;     ///< That takes a full position. At 0, every signal does.

  /// For a signal that is itself the target exposure.
  static SignalRule as_exposure() { return {.threshold = -1, .full_signal = 1}; }
  static SignalRule of(const Snapshot& model);
  void add_to(Snapshot& model) const { model.put("rule", std::array{*this}); }

  /// A signal of NaN leaves the position.
  [[nodiscard]] Order order(double signal) const {
    if (std::abs(signal) < exit_threshold) return market_order(0);
    if (!(std::abs(signal) > threshold)) return {};
    return market_order(full_signal > 0 ? std::clamp(signal / full_signal, -1.0, 1.0)
                                        : std::copysign(1.0, signal));
  }
};

/// For each row: the predicted value, or the chance of the highest class less that of the lowest.
/// Each is then mixed with `smoothing` of the one before, which for the first is `latest`.
std::vector<double> tree_signal(const Forest& forest, std::span<const float> predictions,
                                double smoothing, double latest = 0);

/// The rows that such a signal remembers, to double precision.
std::int64_t signal_reach(double smoothing);

/// Called between blocks of long work. It may throw, to end that work.
using Heartbeat = std::function<void()>;

/// By position. Each part's begin from 0.
SharedArray<double> predict_signals(
    const Venue& venue, const Forest& forest, double smoothing, int threads,
    const Heartbeat& heartbeat = [] {});

/// An agent's orders, or else the signals of trees or of a file. Both are by position.
struct Decisions {
  std::vector<OrderCode> orders;
  SharedArray<double> signals = {};
  SignalRule rule = {};

  [[nodiscard]] bool empty() const { return orders.empty() && signals.empty(); }
  [[nodiscard]] Order order(std::int64_t position) const {
    return orders.empty() ? rule.order(signals[position]) : order_coded(orders[position]);
  }
};

/// For either kind of model. Trees must have their rule.
Decisions decide(
    const Venue& venue, const Snapshot& model, int threads, const Heartbeat& heartbeat = [] {});

/// Empty for agents.
SharedArray<double> mean_signals(std::span<const Decisions> members);

}  // namespace lockstep
