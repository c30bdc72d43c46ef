#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/market/backtest.hpp"
#include "lockstep/market/measures.hpp"

namespace lockstep {

/// Makes the trader of one tape. Several threads may call it at once.
using Strategy = std::function<Trader(const Tape& tape)>;

/// A number for each row of a tape, whose sign is the position to take.
using Signal = std::function<std::vector<double>(const Tape& tape)>;

struct BestThreshold {
  double threshold = 0;
  Measures measures;
};

/// A window to score on. Each symbol is one trajectory, on one rank's CPU, in double precision, and
/// every rank gets the same measures. All methods are collective.
class Holdout {
 public:
  Holdout(const Backend& backend, const Dataset& data, const Window& window,
          const MarketSettings& market);

  [[nodiscard]] Measures score(const Strategy& strategy) const;
  [[nodiscard]] Measures score_buy_and_hold() const;
  /// Of even steps from 0 to twice the typical signal, the one with the highest return here.
  [[nodiscard]] BestThreshold choose_threshold(const Signal& signal) const;
  /// Of a generated market: trading its true expected return, with the best threshold for it here.
  [[nodiscard]] std::optional<Measures> score_reference(const Dataset& data) const;

  [[nodiscard]] std::uint64_t digest() const;

 private:
  [[nodiscard]] Measures score(const Strategy& strategy, const Rules<double>& rules) const;

  const Backend& backend_;
  Window window_;
  Rules<double> rules_;
  int episode_length_;
  std::vector<Tape> tapes_;
  std::vector<std::int64_t> times_;  ///< On the root: of all symbols' results, end to end.
};

}  // namespace lockstep
