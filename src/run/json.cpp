#include "lockstep/run/json.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {

bool has(const Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null();
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep
