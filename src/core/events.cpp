#include "lockstep/core/events.hpp"

#include <fmt/format.h>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace lockstep {

bool tells_events() {
  const char* value = std::getenv("LOCKSTEP_EVENTS");
  return value != nullptr && value == std::string_view("1");
}

// Each line is one write, so that those of several threads or ranks do not mix.
void tell(std::string_view event, std::string_view message, const Metrics& figures) {
  if (!tells_events()) {
    const char* prefix = event == "error" ? "lockstep: " : event == "warning" ? "warning: " : "";
    return fmt::print(stderr, "{}{}\n", prefix, message);
  }
  nlohmann::ordered_json line{{"event", event}, {"message", message}};
  for (const auto& [name, value] : figures) {
    if (value == std::round(value) && std::isfinite(value))
      line[name] = std::llround(value);
    else
      line[name] = value;
  }
  fmt::print(stderr, "{}\n", line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void tell_error(std::string_view message, int status) {
  tell("error", message, {{"status", status}});
}

}  // namespace lockstep
