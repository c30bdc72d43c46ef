#pragma once

#include <string>
#include "lockstep/store/summary.hpp"

namespace lockstep {

/// The summary of a run or a backtest, for a terminal.
std::string summary_text(const Summary& summary);

}  // namespace lockstep
