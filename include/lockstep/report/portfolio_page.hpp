#pragma once

#include <string>
#include "lockstep/report/report.hpp"

namespace lockstep {

/// The sections of a report that only one account has: its holdings, exposure, risk, costs and
/// attribution. It is empty for separate accounts.
std::string portfolio_sections(const ReportSource& source);

}  // namespace lockstep
