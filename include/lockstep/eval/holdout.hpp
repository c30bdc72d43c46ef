#pragma once

#include <vector>

#include "lockstep/core/metrics.hpp"
#include "lockstep/eval/measures.hpp"
#include "lockstep/eval/strategy.hpp"

namespace lockstep {

/// A model's score on validation, from what its trading gave there.
ValidationScore score_of(const Measures& measures);

/// An agent's validation window. It is traded again and again, so it stays in memory, shared out
/// among the ranks. A long symbol is cut into stretches, each of which starts flat, so that they
/// can be traded side by side.
class Holdout {
 public:
  /// This rank's stretches' results, end to end.
  using Results = std::vector<BarResult>;

  /// `stretch` is the length of a stretch in bars; 0 leaves each symbol whole.
  Holdout(const World& world, MarketData market_data, int stretch, int threads);

  /// Trades this rank's stretches by a strategy. Any thread may call it.
  [[nodiscard]] Results trade(const Strategy& strategy, int threads) const;
  /// Measures the symbols' accounts together. It is collective, so another thread may call it only
  /// in a world of one rank.
  [[nodiscard]] Measures score(Results own) const;

 private:
  void align_symbols();

  const World& world_;
  MarketData market_data_;
  std::vector<Tape> tapes_;
  /// Where each tape's results begin, and last the number of results.
  std::vector<std::int64_t> starts_{0};
  /// On the root, with several symbols: for each result of all ranks, its place in time.
  std::vector<std::int32_t> places_;
  std::int32_t times_ = 0;
};

}  // namespace lockstep
