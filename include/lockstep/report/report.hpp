#pragma once

#include <filesystem>
#include <optional>

#include "lockstep/eval/ledger.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// Of seeds, and of members as they learnt.
inline constexpr std::size_t kMostCurves = Ledger::kMostMemberCurves;

struct ReportSource {
  const Json& summary;
  const SettingValues& settings;
  std::span<const std::vector<Json>> metrics;  ///< The lines of the first members that were chosen.
  const Ledger* ledger = nullptr;              ///< Null where nothing was traded.
  bool has_time = false;
  std::optional<Range> seen = {};  ///< Of a backtest: the period that the model was trained on.
};

/// One HTML file that works offline.
void write_report(const std::filesystem::path& path, const ReportSource& source);

}  // namespace lockstep
