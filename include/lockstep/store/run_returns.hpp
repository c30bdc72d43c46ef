#pragma once

#include "lockstep/eval/run_comparison.hpp"

namespace lockstep {

/// Reads a finished run, or a backtest's folder, and refuses one that has no out-of-sample returns.
RunReturns read_run_returns(const std::string& path);

}  // namespace lockstep
