// The records of a TensorBoard event file.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace lockstep {

std::string opening_event();

/// The numbers of one line of metrics.jsonl, as training/NAME and validation/NAME.
std::string metrics_event(const nlohmann::ordered_json& line);

}  // namespace lockstep
