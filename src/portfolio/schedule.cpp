#include "lockstep/portfolio/schedule.hpp"

#include <algorithm>
#include <utility>

#include "lockstep/core/text.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {

RebalanceSchedule::RebalanceSchedule(const std::string& rebalance, const Calendar& calendar)
    : calendar_(calendar),
      every_(parse_integer(rebalance).value_or(0)),
      is_weekly_(rebalance.starts_with("week")),
      is_at_ends_(rebalance.ends_with("-end")) {}

std::int64_t RebalanceSchedule::period_of(std::int64_t time) const {
  const std::int64_t date = calendar_.date_of(time);
  return is_weekly_ ? date - weekday_of(date) : month_of(date);
}

bool RebalanceSchedule::is_due(std::int64_t time, const std::function<std::int64_t()>& next_time) {
  if (every_ > 0) return count_++ % every_ == 0;
  const std::int64_t period = period_of(time);
  const std::optional<std::int64_t> before = std::exchange(period_, period);
  return is_at_ends_ ? !before || period_of(next_time()) != period : before != period;
}

double bars_between(const std::string& rebalance, double bars_per_year, std::int64_t signal_gap) {
  const double periods = rebalance.starts_with("week") ? kYear / kWeek : 12;
  const std::optional<std::int64_t> every = parse_integer(rebalance);
  return static_cast<double>(
      every ? *every * signal_gap
            : std::max<std::int64_t>(std::llround(bars_per_year / periods), signal_gap));
}

PanelSize PanelSize::of(const Dataset& data, std::optional<double> bars_per_year) {
  const auto times = static_cast<double>(distinct_times(data).size());
  const std::int64_t eligible =
      data.rows() - std::ranges::count(data.eligible({0, data.rows()}), std::byte{0});
  return {bars_per_year ? *bars_per_year : bars_per_year_of(data), times,
          static_cast<double>(eligible) / times};
}

int default_horizon(const PortfolioSettings& portfolio, const PanelSize& size) {
  // A longer horizon would leave too few labels that do not overlap.
  constexpr double kFewestHorizons = 50;
  if (!portfolio.kind().sets_weights()) return 1;
  const double between = bars_between(portfolio.rebalance, size.bars_per_year);
  // The optimiser trades a part of its book at a time, so it holds a position for several
  // rebalances.
  constexpr double kOptimisersHorizon = 3;
  if (portfolio.kind().optimises())
    return static_cast<int>(
        std::max(between, std::min(kOptimisersHorizon, size.times / kFewestHorizons)));
  if (!portfolio.max_replace || portfolio.kind().signals != SignalUse::kRank)
    return static_cast<int>(between);
  const double held = portfolio.top.among(size.eligible);
  // A symbol stays for so many rebalances, of which a held one has 1 to all still before it.
  const double stays = *portfolio.max_replace > 0 ? held / *portfolio.max_replace : HUGE_VAL;
  return static_cast<int>(
      std::max(between, std::min(between * (1 + stays) / 2, size.times / kFewestHorizons)));
}

}  // namespace lockstep
