#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>

#include "lockstep/core/snapshot.hpp"
#include "lockstep/market/order.hpp"
#include "lockstep/portfolio/calibration.hpp"

namespace lockstep {

/// What a user says of turning predictions into signals, and those into positions.
struct SignalSettings {
  std::optional<double> threshold;
  /// The share of the last signal that is kept in the next. If unset, validation chooses it under
  /// the optimiser, and otherwise it is 0.
  std::optional<double> smoothing = 0;
  std::string sizing = "sign";
  std::string exit_threshold = "off";  ///< off, rare, auto, or a number.
  std::string choose_by = "rank-ic";
  bool no_trading = false;
};

/// A threshold that no prediction reaches, since those are floats.
inline constexpr double kNeverTrades = 1e39;

/// How a model's predictions become the orders of a separate account, or the optimiser's forecasts.
struct SignalRule {
  double smoothing = 0;
  /// A signal above this in size sets the position, and any other leaves it.
  double threshold = 0;
  double exit_threshold = 0;  ///< A signal below this in size closes the position.
  double full_signal = 0;     ///< The signal that takes a full position. At 0, every signal does.
  Calibration calibration = {};

  /// The rule for a signal that is itself the target exposure.
  static SignalRule as_exposure() { return {.threshold = -1, .full_signal = 1}; }
  /// The rule that a stored model carries.
  static SignalRule of(const Snapshot& model);
  static std::vector<SignalRule> of_each(std::span<const Snapshot> models);
  void add_to(Snapshot& model) const { model.put("rule", std::array{*this}); }

  /// The order that a signal calls for. A signal of NaN leaves the position.
  [[nodiscard]] Order order(double signal) const {
    if (std::abs(signal) < exit_threshold) return market_order(0);
    if (!(std::abs(signal) > threshold)) return {};
    return market_order(full_signal > 0 ? std::clamp(signal / full_signal, -1.0, 1.0)
                                        : std::copysign(1.0, signal));
  }
};

/// The calibration of the mean of several models' signals.
Calibration mean_calibration(std::span<const SignalRule> rules);

/// Smooths one symbol's signals exponentially: each keeps `smoothing` of the one before it, which
/// for the first is `latest`. A signal of NaN stays so, and is passed over.
void smooth_signals(std::span<double> signals, double smoothing, double latest = 0);

/// How many earlier rows a smoothed signal depends on, to double precision.
std::int64_t signal_reach(double smoothing);

}  // namespace lockstep
