#include "lockstep/config/json.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {

Json to_json(const Metrics& metrics) {
  Json object = Json::object();
  for (const auto& [name, value] : metrics) object[name] = value;
  return object;
}

bool has(const Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null();
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep
