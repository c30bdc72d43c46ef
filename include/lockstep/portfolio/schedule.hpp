#pragma once

#include <optional>
#include <string>

#include "lockstep/data/calendar.hpp"
#include "lockstep/market/settings.hpp"

namespace lockstep {

/// Which of the times that have signals an account rebalances at.
class RebalanceSchedule {
 public:
  RebalanceSchedule(const std::string& rebalance, const Calendar& calendar);

  /// Must be called for each time that has signals, in order.
  bool is_due(std::int64_t time);

 private:
  const Calendar& calendar_;
  std::int64_t every_;  ///< Times between rebalances; 0 for weeks and months.
  bool is_weekly_;
  std::int64_t count_ = 0;
  std::optional<std::int64_t> period_;
};

/// The horizon of labels and outcomes where --horizon is not given, in bars.
int default_horizon(const PortfolioSettings& portfolio, double bars_per_year);

}  // namespace lockstep
