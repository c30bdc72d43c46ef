#pragma once

#include "lockstep/eval/measures.hpp"
#include "lockstep/eval/validation.hpp"
#include "lockstep/portfolio/cross_sections.hpp"
#include "lockstep/portfolio/risk_model.hpp"

namespace lockstep {

/// A fold's validation window, on which allocators are traded as the test will trade them. Any
/// thread may call it.
class AllocatorValidation {
 public:
  AllocatorValidation(MarketData market_data, int threads);

  /// Scores a model by its Sharpe ratio after costs, or if long-only by its information ratio.
  [[nodiscard]] ValidationScore score(const Snapshot& model, int threads) const;
  /// Chooses whether a model with that score trades, and measures how volatile its book is.
  [[nodiscard]] SignalRule rule_for(const Snapshot& model, double score, int threads) const;

 private:
  /// The measures of the account, and its returns less those of any benchmark.
  [[nodiscard]] std::pair<Measures, RunningMean> trade(const Snapshot& model,
                                                       const MarketSettings& market,
                                                       int threads) const;

  MarketData market_data_;
  CrossSections sections_;
  std::shared_ptr<const RiskModel> risk_;
  /// The benchmark's returns, where the book is judged against them.
  std::vector<double> comparison_;
};

}  // namespace lockstep
