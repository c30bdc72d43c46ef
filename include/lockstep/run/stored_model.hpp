#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/core/snapshot.hpp"
#include "lockstep/run/setting.hpp"

namespace lockstep {

/// What a run leaves for use: one model, or one for each seed.
struct StoredModel {
  SettingValues settings;
  int features = 0;
  std::vector<std::string> feature_names;  ///< Empty where the data set had none.
  std::vector<Snapshot> members;

  void write(const std::filesystem::path& path) const;
  static StoredModel read(const std::filesystem::path& path);
};

}  // namespace lockstep
