#pragma once

#include <filesystem>
#include <string>

namespace lockstep {

/// Writes a run's model for other programs, and returns a line that says what the file is.
std::string export_model(const std::filesystem::path& run, const std::filesystem::path& output);

}  // namespace lockstep
