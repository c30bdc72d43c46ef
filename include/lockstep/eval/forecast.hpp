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
  /// `sections` must outlive this object. Outcomes may reach past the window.
  ForwardReturns(const CrossSections& sections, int horizon, int threads);

  [[nodiscard]] const CrossSections& sections() const { return sections_; }
  [[nodiscard]] int horizon() const { return horizon_; }
  /// Whether the entry is eligible, and an order on it could be filled inside the window.
  [[nodiscard]] bool decides(std::int64_t time_index, Timeline::Entry entry) const;
  /// The forward return from the fill, over `bars` of the symbol's bars. NaN where there is none.
  [[nodiscard]] double outcome(Timeline::Entry entry, int bars) const {
    return returns_[entry.symbol_index].over(
        entry.row - sections_.market_data().starts[entry.symbol_index], bars);
  }

 private:
  const CrossSections& sections_;
  int horizon_;
  std::vector<FillReturns> returns_;
};

/// The mean and deviation of some figures.
struct RunningMean {
  double count = 0;
  double sum = 0;
  double squares = 0;

  /// Adds a value, unless it is NaN.
  void add(double value);
  void add(const RunningMean& more);
  [[nodiscard]] double mean() const { return ratio(sum, count); }
  [[nodiscard]] double deviation() const {
    return std::sqrt(std::max(ratio(squares, count) - mean() * mean(), 0.0));
  }
  [[nodiscard]] double mean_over_deviation() const;
};

/// How well signals ordered the symbols of each time. The information coefficient (IC) is the
/// cross-sectional correlation of signal and outcome, and rank IC that of their ranks. A time where
/// either is constant is left out.
struct Information {
  static constexpr std::array kHorizons{1, 2, 5, 10, 20};
  static constexpr int kQuantiles = 5;

  RunningMean ic;
  RunningMean rank_ic;
  // The next three are filled only where `measure_information` is asked for detail.
  /// The rank IC at each of `kHorizons`, in bars.
  std::array<RunningMean, kHorizons.size()> by_horizon;
  /// The outcomes in each quantile of the signal, the lowest first.
  std::array<RunningMean, kQuantiles> by_quantile;
  std::vector<Outline::Point> rank_ics;  ///< The rank IC at each time.

  void add(const Information& later);
};

/// Measures the signals' IC and rank IC. `signals` are by row of the window, with NaN for none.
Information measure_information(const ForwardReturns& returns, std::span<const double> signals,
                                bool in_detail, int threads);

}  // namespace lockstep
