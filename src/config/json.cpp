#include "lockstep/config/json.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {

Json to_json(const Metrics& metrics) {
  Json object = Json::object();
  for (const auto& [name, value] : metrics) object[name] = value;
  return object;
}

Json to_json(const ValidationScore& score) {
  Json pairs = Json::array();
  for (const auto& [name, value] : score.metrics) pairs.push_back(Json::array({name, value}));
  return {{"score", score.score}, {"metrics", pairs}};
}

ValidationScore score_from(const Json& json) { return {json.at("score"), json.at("metrics")}; }

bool has(const Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null();
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep
