// What a model says of each row of a window, and the orders that come of it in separate accounts.
#pragma once

#include "lockstep/eval/strategy.hpp"
#include "lockstep/model/predictor.hpp"
#include "lockstep/portfolio/signal_rule.hpp"

namespace lockstep {

/// Called between blocks of long work. It may throw, to end that work.
using Heartbeat = std::function<void()>;

/// A model's signal for each row, before any smoothing.
std::vector<double> predict_signals(
    const MarketData& market_data, const Predictor& model, int threads,
    const Heartbeat& heartbeat = [] {});

/// Smooths the signals of each symbol, which begin from 0.
SharedArray<double> smooth_by_symbol(const MarketData& market_data, std::vector<double> signals,
                                     double smoothing);

/// An agent's orders, or else the signals of a forecaster or of a file. Both are by row.
struct Decisions {
  std::vector<OrderCode> orders;
  SharedArray<double> signals = {};
  SignalRule rule = {};

  [[nodiscard]] bool empty() const { return orders.empty() && signals.empty(); }
  [[nodiscard]] Order order(std::int64_t position) const {
    return orders.empty() ? rule.order(signals[position]) : order_coded(orders[position]);
  }
};

/// The decisions of any model. One that gives predictions must carry its rule.
Decisions decide(
    const MarketData& market_data, const Snapshot& model, int threads,
    const Heartbeat& heartbeat = [] {});

/// The mean of the members' signals, which is empty where they give orders.
SharedArray<double> mean_signals(std::span<const Decisions> members);

}  // namespace lockstep
