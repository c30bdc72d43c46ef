// How large a signal must be to change a separate account's position, and how large a position it
// takes.
#pragma once

#include "lockstep/eval/decisions.hpp"
#include "lockstep/eval/simulation.hpp"

namespace lockstep {

/// It refers to the decisions, and places them `delay` bars late.
Book following(const Decisions& decisions, const Terms& terms, int delay = 0);

struct BestRule {
  SignalRule rule;
  Measures measures;
};

/// What the settings leave open is chosen by its return here, with those of its neighbours counted
/// in unless `is_hindsight`. Where no threshold gains, the rule never trades.
BestRule choose_rule(const MarketData& market_data, const SharedArray<double>& signals,
                     const SignalSettings& settings, bool is_hindsight, int threads);

/// With no bars to choose on.
SignalRule given_rule(const SignalSettings& settings);

}  // namespace lockstep
