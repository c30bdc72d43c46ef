#include "lockstep/portfolio/schedule.hpp"

#include <algorithm>
#include <utility>

#include "lockstep/core/text.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {

RebalanceSchedule::RebalanceSchedule(const std::string& rebalance, const Calendar& calendar)
    : calendar_(calendar),
      every_(parse_integer(rebalance).value_or(0)),
      is_weekly_(rebalance == "week") {}

bool RebalanceSchedule::is_due(std::int64_t time) {
  if (every_ > 0) return count_++ % every_ == 0;
  const std::int64_t date = calendar_.date_of(time);
  const std::int64_t period = is_weekly_ ? date - weekday_of(date) : month_of(date);
  return std::exchange(period_, period) != period;
}

int default_horizon(const PortfolioSettings& portfolio, double bars_per_year) {
  if (!portfolio.kind().sets_weights()) return 1;
  const std::string& rebalance = portfolio.rebalance;
  const double periods = rebalance == "week" ? kYear / kWeek : 12;
  const std::int64_t bars =
      parse_integer(rebalance).value_or(std::llround(bars_per_year / periods));
  return static_cast<int>(std::clamp<std::int64_t>(bars, 1, kMaxRows));
}

}  // namespace lockstep
