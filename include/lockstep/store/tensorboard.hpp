// The records of a TensorBoard event file.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace lockstep {

std::string opening_event();

/// The numbers of one line of metrics.jsonl, as training/NAME and validation/NAME.
std::string metrics_event(const nlohmann::ordered_json& line);

/// The records that tell TensorBoard to drop what it has of this iteration and later ones.
std::string restart_events(int iteration);
/// The length of an event file, without a last record that is cut off.
std::uintmax_t whole_record_bytes(const std::filesystem::path& path);

}  // namespace lockstep
