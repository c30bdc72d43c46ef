#pragma once

#include <optional>

#include "lockstep/core/metrics.hpp"
#include "lockstep/eval/decisions.hpp"
#include "lockstep/eval/forecast.hpp"
#include "lockstep/market/label_settings.hpp"

namespace lockstep {

/// The settings that turn a model's predictions into positions, and say what those are about.
struct TradingSettings {
  MarketSettings market;
  LabelSettings label;
  SignalSettings signal;
};

/// How a model does on validation in one variant of trading.
struct Validated {
  std::optional<ValidationScore> score;  ///< None without validation.
  std::optional<SignalRule> rule;        ///< Set where predictions are traded.
};

/// Trades a model's predictions on validation, with one result for each variant. `loss` is the
/// model's own score there. It is judged by that where its labels are the user's, by its rank IC if
/// the settings say so, and otherwise by its return.
std::vector<Validated> validate_predictions(const Dataset& data, const Window& window,
                                            const Predictor& model, const ValidationScore& loss,
                                            std::span<const TradingSettings> variants, int threads);

}  // namespace lockstep
