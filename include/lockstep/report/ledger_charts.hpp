// The parts of a report that draw its ledger. Each is empty where there is nothing to draw.
#pragma once

#include "lockstep/report/chart.hpp"
#include "lockstep/report/html.hpp"
#include "lockstep/report/report.hpp"

namespace lockstep {

/// Equity, drawdown and position.
std::string equity_charts(const ReportSource& source);
/// Rank IC over time and by horizon, and outcomes by quantile.
std::string prediction_charts(const ReportSource& source);

/// The most points of a curve of exposure, and of one that is mostly noise from bar to bar.
inline constexpr std::size_t kExposurePoints = 800;
inline constexpr std::size_t kSmoothPoints = 60;

/// A chart of shares over the ledger's times, with a mark where each fold begins.
Chart small_chart(const ReportSource& source, std::string title);
/// Single bars would fill a chart with ink, so this has at `most` so many means over a few.
Curve mean_curve(std::string name, std::string style, const Outline& values, std::size_t most);
/// A small chart of one such curve.
Chart mean_chart(const ReportSource& source, const std::string& title, const Outline& values,
                 std::size_t most);

}  // namespace lockstep
