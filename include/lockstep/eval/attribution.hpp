#pragma once

#include "lockstep/eval/portfolio_account.hpp"
#include "lockstep/portfolio/risk_model.hpp"
#include "lockstep/portfolio/symbol_terms.hpp"

namespace lockstep {

/// A return, divided among its sources. The parts sum to it.
struct Attribution {
  double market = 0;   ///< The positions' betas, times the benchmark's return.
  double groups = 0;   ///< The positions, times what their groups (sectors) did beyond their betas.
  double symbols = 0;  ///< What is left of the positions' gains.
  double costs = 0;
  double cash = 0;

  void add(const Attribution& more, double scale) {
    for (const auto part : {&Attribution::market, &Attribution::groups, &Attribution::symbols,
                            &Attribution::costs, &Attribution::cash})
      this->*part += scale * more.*part;
  }
};

/// What the risk model says of one bar of one account.
struct BarRisk {
  Attribution attribution;
  /// The positions' expected yearly variance; NaN before the risk model has an estimate.
  double variance = NAN;
};

/// The return attribution and expected risk of the bar that the account has just traded, with this
/// result. `time_index` counts within the simulation's block.
BarRisk assess_bar(const Simulation& simulation, int time_index, const PortfolioAccount& account,
                   const BarResult& result, const SymbolTerms& terms, const RiskModel& risk);

}  // namespace lockstep
