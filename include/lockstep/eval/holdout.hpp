#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/eval/backtest.hpp"
#include "lockstep/eval/measures.hpp"

namespace lockstep {

/// Makes the trader of one tape. Several threads may call it at once.
using Strategy = std::function<Trader(const Tape& tape)>;

/// A number for each row of a tape, whose sign is the position to take.
using Signal = std::function<std::vector<double>(const Tape& tape)>;

struct BestThreshold {
  double threshold = 0;
  Measures measures;
};

/// A window to score on. Each symbol is one trajectory, on one rank's CPU, in double precision.
class Holdout {
 public:
  /// This rank's symbols' results, end to end.
  using Results = std::vector<BarResult>;

  Holdout(const Backend& backend, const Dataset& data, const Window& window,
          const MarketSettings& market);

  // Any thread may call these two.
  [[nodiscard]] Results trade(const Strategy& strategy) const {
    return trade(strategy, rules_, kRuin);
  }
  [[nodiscard]] Results hold() const;

  // These are collective.
  /// By symbol, on the root.
  [[nodiscard]] std::vector<Track> gather(Results own) const;
  /// Of the whole, on every rank.
  [[nodiscard]] Measures score(Results own) const;
  /// The threshold with the highest return here, its neighbours' returns counted in.
  [[nodiscard]] BestThreshold choose_threshold(const Signal& signal, int neighbours) const;
  /// Of a generated market: trading its true expected return, with the best threshold for it here.
  [[nodiscard]] Strategy reference(const Dataset& data) const;
  [[nodiscard]] std::uint64_t digest() const;

  [[nodiscard]] const Backend& backend() const { return backend_; }
  [[nodiscard]] const Window& window() const { return window_; }
  [[nodiscard]] const Rules<double>& rules() const { return rules_; }
  [[nodiscard]] int episode_length() const { return episode_length_; }
  [[nodiscard]] const std::vector<Tape>& tapes() const { return tapes_; }
  /// Of a tape's results.
  [[nodiscard]] const std::vector<std::int64_t>& times_of(std::size_t tape) const {
    return own_times_[tape];
  }

 private:
  [[nodiscard]] Results trade(const Strategy& strategy, const Rules<double>& rules,
                              double ruin) const;

  const Backend& backend_;
  Window window_;
  Rules<double> rules_;
  int episode_length_;
  std::vector<Tape> tapes_;
  std::vector<std::vector<std::int64_t>> own_times_;
  std::vector<std::int64_t> times_;  ///< On the root: of all symbols' results, end to end.
};

}  // namespace lockstep
