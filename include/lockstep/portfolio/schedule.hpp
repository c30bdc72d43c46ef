#pragma once

#include <optional>
#include <string>

#include <functional>
#include "lockstep/data/calendar.hpp"
#include "lockstep/market/settings.hpp"

namespace lockstep {

/// Which of the times that have signals an account rebalances at.
class RebalanceSchedule {
 public:
  RebalanceSchedule(const std::string& rebalance, const Calendar& calendar);

  /// Whether to rebalance at `time`. Call it for each time that has signals, in order. `next_time`
  /// gives the next such time.
  bool is_due(std::int64_t time, const std::function<std::int64_t()>& next_time);

 private:
  [[nodiscard]] std::int64_t period_of(std::int64_t time) const;
  const Calendar& calendar_;
  std::int64_t every_;  ///< Times between rebalances; 0 for weeks and months.
  bool is_weekly_;
  bool is_at_ends_;
  std::int64_t count_ = 0;
  std::optional<std::int64_t> period_;
};

/// The bars from one rebalance to the next, where signals come every `signal_gap` bars.
double bars_between(const std::string& rebalance, double bars_per_year,
                    std::int64_t signal_gap = 1);

/// What the default horizon depends on in a data set.
struct PanelSize {
  /// Measures a data set. `bars_per_year` is the user's, if given.
  static PanelSize of(const Dataset& data, std::optional<double> bars_per_year);

  double bars_per_year = 0;
  double times = 0;     ///< The number of distinct times.
  double eligible = 0;  ///< The mean number of symbols that are eligible at a time.
};

/// The horizon of labels and outcomes where --horizon is not given: the bars for which a position
/// that is held at a rebalance will still be held, on average.
int default_horizon(const PortfolioSettings& portfolio, const PanelSize& size);

}  // namespace lockstep
