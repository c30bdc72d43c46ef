// Signals beside the returns that followed them.
#pragma once

#include <array>

#include "lockstep/eval/outline.hpp"
#include "lockstep/market/labels.hpp"
#include "lockstep/portfolio/cross_sections.hpp"

namespace lockstep {

/// The outcomes that one window's signals are scored against.
class ForwardReturns {
 public:
  /// It refers to the sections. Outcomes may reach past the window.
  ForwardReturns(const CrossSections& sections, int horizon, int threads);

  [[nodiscard]] const CrossSections& sections() const { return sections_; }
  [[nodiscard]] int horizon() const { return horizon_; }
  /// It is eligible, and an order on it could be filled inside the window.
  [[nodiscard]] bool decides(std::int64_t time_index, Timeline::Entry entry) const;
  /// The return from the fill, over so many of the symbol's bars. NaN where it has none.
  [[nodiscard]] double outcome(Timeline::Entry entry, int bars) const {
    return returns_[entry.symbol_index].over(
        entry.row - sections_.market_data().starts[entry.symbol_index], bars);
  }

 private:
  const CrossSections& sections_;
  int horizon_;
  std::vector<FillReturns> returns_;  ///< By symbol index.
};

/// The mean and deviation of some figures.
struct RunningMean {
  double count = 0;
  double sum = 0;
  double squares = 0;

  /// NaN is left out.
  void add(double value);
  void add(const RunningMean& more);
  [[nodiscard]] double mean() const { return ratio(sum, count); }
  [[nodiscard]] double deviation() const {
    return std::sqrt(std::max(ratio(squares, count) - mean() * mean(), 0.0));
  }
  [[nodiscard]] double mean_over_deviation() const;
};

/// How well signals ordered the symbols of each time. IC is the correlation of signal and outcome
/// among them, and rank IC that of their ranks. A time where either is constant is left out.
struct Information {
  static constexpr std::array kHorizons{1, 2, 5, 10, 20};
  static constexpr int kQuantiles = 5;

  RunningMean ic;
  RunningMean rank_ic;
  // These three are only measured in detail.
  std::array<RunningMean, kHorizons.size()> by_horizon;  ///< Of rank IC.
  std::array<RunningMean, kQuantiles> by_quantile;       ///< Of outcomes, the lowest signals first.
  std::vector<Outline::Point> rank_ics;                  ///< By time.

  void add(const Information& later);
};

/// `signals` are by position, with NaN for none.
Information measure_information(const ForwardReturns& returns, std::span<const double> signals,
                                bool in_detail, int threads);

}  // namespace lockstep
