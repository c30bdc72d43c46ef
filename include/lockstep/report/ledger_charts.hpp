// The parts of a report that draw its ledger. Each is empty where there is nothing to draw.
#pragma once

#include "lockstep/report/html.hpp"
#include "lockstep/report/report.hpp"

namespace lockstep {

/// Equity, drawdown and position.
std::string equity_charts(const ReportSource& source);
/// Rank IC over time and by horizon, and outcomes by quantile.
std::string prediction_charts(const ReportSource& source);
/// Of one account: its excess return, its sides and its turnover.
std::string portfolio_charts(const ReportSource& source);

}  // namespace lockstep
