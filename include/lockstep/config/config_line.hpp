// One line of a configuration file: `key = value`, and perhaps a comment after #.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "lockstep/config/setting.hpp"

namespace lockstep {

/// The line for a setting, with its line end. A value that would not be read back as it is goes in
/// double quotes.
std::string config_line(const std::string& name, const std::string& value);
/// A value without its quotes, where it is all in quotes.
std::string unquoted(const std::string& value);

/// Parses a line into its setting and value. A comment, a section's title and an empty line give
/// none.
std::optional<std::pair<const Setting*, std::string>> read_config_line(std::string line,
                                                                       const SettingTable& table);

}  // namespace lockstep
