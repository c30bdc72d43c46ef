// How large a signal must be to change a separate account's position, and how large a position it
// takes.
#pragma once

#include "lockstep/eval/decisions.hpp"
#include "lockstep/eval/simulation.hpp"

namespace lockstep {

/// The book that places the decisions' orders, `delay` bars late. `decisions` must outlive it.
Book following(const Decisions& decisions, const Terms& terms, int delay = 0);

struct BestRule {
  SignalRule rule;
  Measures measures;
};

/// Chooses what the settings leave open by each candidate rule's return on these bars, with its
/// neighbours' returns counted in unless `is_hindsight`. Where no threshold gains, the rule never
/// trades.
BestRule choose_rule(const MarketData& market_data, const SharedArray<double>& signals,
                     const SignalSettings& settings, bool is_hindsight, int threads);

/// The rule that the settings alone give, where there are no bars to choose on.
SignalRule given_rule(const SignalSettings& settings);

}  // namespace lockstep
