#include "lockstep/run/settings.hpp"

#include <fmt/core.h>

#include "lockstep/core/error.hpp"

namespace lockstep {

TrainSettings resolve_settings(const SettingValues& stored, const SettingValues& given) {
  TrainSettings settings;
  const SettingTable table = setting_table(settings);
  assign_all(table, stored);
  for (const auto& [name, text] : given) {
    const Setting& setting = find_setting(table, name);
    const std::string before = setting.text();
    setting.assign(text);
    if (!stored.empty() && setting.scope == Setting::Scope::kRun && setting.text() != before) {
      throw InputError(fmt::format("--resume cannot change --{}: the run has {}, not {}", name,
                                   before.empty() ? "none" : before, text));
    }
  }
  for (const char* name : {"algo", "data", "out"}) {
    if (find_setting(table, name).text().empty()) {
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
  for (const SettingGroup& group : setting_table(settings)) {
    for (const Setting& setting : group.settings) {
      if (setting.scope != Setting::Scope::kCommand) values[setting.name] = setting.text();
    }
  }
  return values;
}

}  // namespace lockstep
