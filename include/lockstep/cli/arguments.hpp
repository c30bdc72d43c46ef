#pragma once

#include <span>
#include <string>
#include <vector>

#include <set>
#include "lockstep/config/setting.hpp"

namespace lockstep {

inline constexpr const char* kConfigHelp = "read `key = value` lines; flags override them";

struct Arguments {
  SettingValues values;  ///< Flags, over the keys of the `--config` file.
  /// The names in `values`, less those that only a run's stored config.ini has.
  std::set<std::string> chosen;
  std::vector<std::string> operands;
  bool help = false;
};

/// Parses a command's words. Each setting is a flag, and with `takes_config` also a key of a
/// configuration file. Values are checked by assigning them to the table's fields.
Arguments parse_arguments(std::span<const std::string> words, const SettingTable& table,
                          bool takes_config);

/// The table's flags, with its fields' values as the defaults.
std::string describe_flags(const SettingTable& table, bool takes_config);

}  // namespace lockstep
