#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include "lockstep/core/metrics.hpp"
#include "lockstep/market/settings.hpp"
#include "lockstep/portfolio/signal_rule.hpp"

namespace lockstep {

using Json = nlohmann::ordered_json;

/// Metrics as a JSON object. A count, such as "trades", is written as an integer.
Json to_json(const Metrics& metrics);
/// The numbers of an object. Null, which is how NaN is written, is read as NaN.
Metrics metrics_from(const Json& object);
Json to_json(const ValidationScore& score);
ValidationScore score_from(const Json& json);

/// A portfolio's kind, and the settings that count for that kind.
Json portfolio_json(const PortfolioSettings& portfolio);
PortfolioSettings portfolio_from(const Json& json);

/// The rules of separate accounts, with an entry for each model in each list.
Json thresholds_json(std::span<const SignalRule> rules);
std::vector<SignalRule> thresholds_from(const Json& json);

/// What validation found for the optimiser, with the smoothing that it goes with.
Json calibration_json(const SignalRule& rule);
Calibration calibration_from(const Json& json);

/// Whether the object has the key, and not as null.
bool has(const Json& object, const char* key);

/// Serialises JSON. Text that is not UTF-8, as a file's name may be, is replaced and not refused.
std::string json_text(const Json& json, int indent);

}  // namespace lockstep
