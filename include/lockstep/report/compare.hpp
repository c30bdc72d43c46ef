// Runs side by side, on the bars that they share.
#pragma once

#include <nlohmann/json.hpp>

#include "lockstep/config/settings.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// What a finished run, or a backtest's folder, says of its unseen bars.
struct RunReturns {
  std::string path;
  Json summary;
  SettingValues settings;
  bool has_time = false;
  // By bar.
  std::vector<std::int64_t> times;
  std::vector<double> own;
  std::vector<double> held;

  static RunReturns read(const std::string& path);
};

/// Leaves each with the bars that all have. Daily bars of one date are the same bar.
void keep_shared_bars(std::span<RunReturns> runs);

/// It writes the page that -o asks for.
Json compare(std::span<const std::string> paths, const CompareSettings& settings);
std::string comparison_text(const Json& comparison);
std::string comparison_page(const Json& comparison, std::span<const RunReturns> runs);

}  // namespace lockstep
