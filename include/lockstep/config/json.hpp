#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "lockstep/learn/learner.hpp"

namespace lockstep {

using Json = nlohmann::ordered_json;

Json to_json(const Metrics& metrics);
Json to_json(const ValidationScore& score);
ValidationScore score_from(const Json& json);

/// Its kind, and the settings that count for that kind.
Json portfolio_json(const PortfolioSettings& portfolio);
/// Of trees in separate accounts, with an entry for each model in each list.
Json thresholds_json(std::span<const Snapshot> models);

/// It has the key, and not as null.
bool has(const Json& object, const char* key);

/// Text that is not UTF-8, as a file's name may be, is replaced and not refused.
std::string json_text(const Json& json, int indent);

}  // namespace lockstep
