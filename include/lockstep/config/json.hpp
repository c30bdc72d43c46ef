#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "lockstep/learn/learner.hpp"

namespace lockstep {

using Json = nlohmann::ordered_json;

Json to_json(const Metrics& metrics);
Json to_json(const ValidationScore& score);
ValidationScore score_from(const Json& json);

/// It has the key, and not as null.
bool has(const Json& object, const char* key);

/// Text that is not UTF-8, as a file's name may be, is replaced and not refused.
std::string json_text(const Json& json, int indent);

}  // namespace lockstep
