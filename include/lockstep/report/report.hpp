#pragma once

#include <optional>

#include <string>
#include "lockstep/eval/ledger.hpp"
#include "lockstep/store/member_folder.hpp"
#include "lockstep/store/run_folder.hpp"
#include "lockstep/store/summary.hpp"

namespace lockstep {

/// The most seeds, and the most learning curves, that a page draws.
inline constexpr std::size_t kMostCurves = kMostMembersCharted;

struct ReportSource {
  const Summary& summary;
  const SettingValues& settings;
  std::span<const std::vector<LoggedIteration>>
      metrics;                     ///< The lines of the first members that were chosen.
  const Ledger* ledger = nullptr;  ///< Null where nothing was traded.
  bool has_time = false;
  std::optional<Range> seen = {};  ///< Of a backtest: the period that the model was trained on.
};

/// One HTML file that works offline.
std::string report_page(const ReportSource& source);

}  // namespace lockstep
