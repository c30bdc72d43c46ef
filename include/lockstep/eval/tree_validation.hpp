#pragma once

#include "lockstep/eval/decisions.hpp"
#include "lockstep/eval/forecast.hpp"
#include "lockstep/learn/learner.hpp"

namespace lockstep {

/// The settings that turn a forest's predictions into positions.
struct TradingSettings {
  MarketSettings market;
  BoostingSettings boosting;

  /// The return that the label is about.
  [[nodiscard]] Horizon horizon() const {
    return {boosting.horizon, !market.portfolio.has_one_account() && !boosting.is_relative()};
  }
};

/// How a model does on validation when it is traded in one way.
struct Validated {
  std::optional<ValidationScore> score;  ///< None without validation.
  std::optional<SignalRule> rule;        ///< Of trees that trade.
};

/// One result for each way. `loss` is the forest's own score there. A model is judged by that where
/// its labels are the user's, by its rank IC if the settings say so, and otherwise by its return.
std::vector<Validated> validate_forest(const Dataset& data, const Window& window,
                                       const Forest& forest, const ValidationScore& loss,
                                       std::span<const TradingSettings> ways, int threads);

}  // namespace lockstep
