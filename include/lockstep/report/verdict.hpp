// Whether a result shows skill, and what speaks against it. docs/luck.md has the rules.
#pragma once

#include "lockstep/features/leaks.hpp"
#include "lockstep/report/scores.hpp"

namespace lockstep {

/// The highest p-value that skill may have, and the fewest surrogates that can give it.
inline constexpr double kSignificance = 0.05;
inline constexpr int kFewestSurrogates = 19;

/// Under "leaks" and "trusted_features".
Json summarise_leaks(const LeakCheck& check);

/// For a summary that has this ledger's scores, and any leaks. Each has a name, a figure and a
/// sentence.
Json find_doubts(const Json& summary, const Ledger& ledger, const Dataset& data);

/// Of a summary's test, beside the Sharpe ratios of those of its `surrogates` that are done.
Json summarise_luck(const Json& summary, std::span<const double> sharpes, int surrogates);

/// On a pair of "test" and "buy_and_hold", given the summary's "doubts" and any "luck".
Json verdict_on(const Json& pair, Benchmark benchmark, const Json& summary);

/// The doubt that leaves no room for skill, or null.
const Json* grave_doubt(const Json& summary);

}  // namespace lockstep
