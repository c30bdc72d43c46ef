#pragma once

#include "lockstep/market/step.hpp"

namespace lockstep {

/// What an account is traded under, beside what its bars say.
struct Terms {
  Rules<double> rules;
  int episode_length = 0;  ///< Bars after which an agent sees the equity rebased, as in training.
  double delisting_loss = 0;
  double accounts = 1;     ///< The number of accounts that share the capital equally.
  double cost_factor = 1;  ///< Multiplies costs. Above 1, rebates and earnings stay as they are.
  double ruin = kRuin;     ///< Trading ends early once the equity falls to this.
  bool ignores_universe = false;
  /// True in live use: no window ends the account, and it starts afresh if it is ruined.
  bool goes_on = false;

  /// These terms with every cost times `factor`.
  [[nodiscard]] Terms at_costs(double factor) const {
    Terms scaled = *this;
    scaled.cost_factor = factor;
    scaled.rules.impact *= factor;
    scaled.rules.stop_slippage *= factor;
    return scaled;
  }

  /// The bar with these terms' costs and volume limit. `equity` is the unit that the account
  /// counts in, over its starting equity.
  [[nodiscard]] Move<double> applied_to(Move<double> move, double equity) const {
    Costs<double>& costs = move.costs;
    for (double* cost :
         {&costs.taker_fee, &costs.spread, &costs.borrow, &costs.sell_fee, &costs.margin})
      *cost *= cost_factor;
    if (cost_factor < 1 || costs.maker_fee > 0) costs.maker_fee *= cost_factor;
    // Funding is a cost to one side and an income to the other.
    costs.funding *= std::min(cost_factor, 1.0);
    if (std::isfinite(move.capacity)) move.capacity *= accounts / equity;
    move.is_eligible = move.is_eligible || ignores_universe;
    return move;
  }
};

}  // namespace lockstep
