#include "lockstep/config/settings.hpp"

#include <fmt/format.h>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/error.hpp"

namespace lockstep {

namespace {

SettingTable own_table(TrainSettings& settings) {
  return table_for(setting_table(settings), settings.algo);
}

TrainSettings defaults_for(const SettingValues& values) {
  TrainSettings settings;
  if (values.contains("algo")) assign(setting_table(settings), "algo", values.at("algo"));
  assign_all(own_table(settings), find_algorithm(settings.algo).defaults(values));
  return settings;
}

}  // namespace

SettingValues walk_forward_defaults() {
  return {{"folds", "5"}, {"test-fraction", "0.5"}, {"validation-fraction", "0.1"}};
}

TrainSettings settings_of(const SettingValues& stored) {
  TrainSettings settings = defaults_for(stored);
  assign_all(own_table(settings), stored);
  return settings;
}

std::vector<std::string> unused_settings(TrainSettings settings, const SettingValues& given) {
  const SettingTable table = own_table(settings);
  std::vector<std::string> names;
  for (const auto& [name, text] : given) {
    if (settings_named(table, name).empty()) names.push_back(name);
  }
  return names;
}

TrainSettings resolve_settings(const SettingValues& stored, const SettingValues& given) {
  TrainSettings settings = stored.empty() ? defaults_for(given) : settings_of(stored);
  const SettingTable table = own_table(settings);
  for (const auto& [name, text] : given) {
    if (settings_named(table, name).empty()) continue;
    const Setting& setting = find_setting(table, name);
    const std::string before = setting.text();
    setting.assign(text);
    if (!stored.empty() && setting.scope == Setting::Scope::kRun && setting.text() != before) {
      throw InputError(fmt::format("--resume cannot change --{}: the run has {}, not {}", name,
                                   before.empty() ? "none" : before, text));
    }
  }
  for (const char* name : {"data", "out"}) {
    if (find_setting(table, name).text().empty() &&
        (!settings.dry_run || name == std::string_view("data"))) {
      throw InputError(fmt::format("--{} is required", name));
    }
  }
  if (settings.resume && settings.overwrite) {
    throw InputError("--resume and --overwrite contradict each other");
  }
  return settings;
}

SettingValues stored_values(TrainSettings settings) {
  SettingValues values;
  for (const SettingGroup& group : own_table(settings)) {
    for (const Setting& setting : group.settings) {
      if (setting.scope != Setting::Scope::kCommand) values[setting.name] = setting.text();
    }
  }
  return values;
}

}  // namespace lockstep
