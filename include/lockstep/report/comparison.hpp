// A comparison of runs: for a terminal, as JSON and as a page.
#pragma once

#include <string>
#include "lockstep/eval/run_comparison.hpp"

namespace lockstep {

std::string comparison_text(const RunComparison& comparison);
std::string comparison_json(const RunComparison& comparison);
std::string comparison_page(const RunComparison& comparison);

}  // namespace lockstep
