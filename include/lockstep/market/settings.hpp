// What a user says of trading. docs/trading.md and docs/portfolios.md have the rules.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lockstep/data/symbol_tables.hpp"
#include "lockstep/market/step.hpp"

namespace lockstep {

/// How predictions become positions. All but the kind are for one account.
struct PortfolioSettings {
  std::string kind = "separate";  ///< Or top, long-short or weights.
  double top = 0.1;
  std::string rebalance = "1";  ///< A count of times, week or month.
  std::optional<int> max_replace;
  std::string weighting = "equal";
  std::optional<double> max_weight;
  std::string groups;

  [[nodiscard]] bool has_one_account() const { return kind != "separate"; }
};

/// Costs are fractions of the traded value.
struct MarketSettings {
  double fee = 2e-4;
  std::optional<double> maker_fee;
  double spread = 2e-4;
  double impact = 0;
  double borrow_rate = 0.02;
  double stop_slippage = 5e-4;
  double min_trade = 0.02;
  bool long_only = false;
  bool barrier_exits = false;
  double barrier = 0.02;
  std::optional<double> barrier_volatility;
  int holding_limit = 100;
  int episode_length = 500;
  std::string costs = {};
  std::optional<double> capital = {};
  double max_participation = 0.1;
  double delisting_loss = 0;
  std::string benchmark = {};
  PortfolioSettings portfolio = {};

  /// What `costs` and `portfolio.groups` hold, once they are read.
  std::shared_ptr<const SymbolTables> tables = std::make_shared<SymbolTables>();
  /// Where the data has no /time, this says how long a bar is.
  std::optional<double> bars_per_year = {};

  [[nodiscard]] double fee_of_maker() const { return maker_fee.value_or(fee); }
};

template <class Real>
Rules<Real> make_rules(const MarketSettings& market, bool closes_only) {
  return {.impact = static_cast<Real>(market.impact),
          .stop_slippage = static_cast<Real>(market.stop_slippage),
          .min_trade = static_cast<Real>(market.min_trade),
          .holding_limit = market.holding_limit,
          .barrier_exits = market.barrier_exits,
          .closes_only = closes_only};
}

}  // namespace lockstep
