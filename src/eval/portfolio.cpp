#include "lockstep/eval/portfolio.hpp"

#include <algorithm>

namespace lockstep {

void RebalanceTally::add(const RebalanceTally& more) {
  count += more.count;
  missed_limits += more.missed_limits;
  latest_time = std::max(latest_time, more.latest_time);
  held_down += more.held_down;
  under_target += more.under_target;
  leverages_needed.insert(leverages_needed.end(), more.leverages_needed.begin(),
                          more.leverages_needed.end());
}

Portfolio::Portfolio(const Simulation& simulation, const Terms& terms, bool keeps_detail,
                     std::span<const Follower> followers)
    : simulation_(simulation), keeps_detail_(keeps_detail) {
  const std::size_t symbols = simulation.market_data().data.symbols().size();
  accounts_.emplace_back(symbols, terms, simulation.last_time());
  for (const Follower& follower : followers) {
    accounts_.emplace_back(symbols, follower.terms, simulation.last_time());
    delays_.push_back(follower.delay);
  }
}

void Portfolio::follow(std::unique_ptr<Rebalancer> rebalancer, const Calibration& calibration,
                       std::optional<Range> seen) {
  const std::string& every = rebalancer->market().portfolio.rebalance;
  if (!rebalancer_ || rebalancer_->market().portfolio.rebalance != every)
    schedule_ =
        std::make_unique<RebalanceSchedule>(every, simulation_.market_data().data.calendar());
  if (!needs_own_record(rebalancer->market().portfolio, calibration)) {
    paper_.reset();
  } else if (!paper_) {
    paper_ = std::make_unique<PaperAccount>(simulation_);
  }
  rebalancer_ = std::move(rebalancer);
  calibration_ = calibration;
  seen_ = seen;
}

std::optional<Rebalance> Portfolio::rebalance_at(std::int64_t time,
                                                 const PortfolioAccount::HasBar& has_bar) {
  if (account().has_ended()) return std::nullopt;
  const std::span times = rebalancer_->sections().timeline().times();
  const auto found = std::ranges::lower_bound(times, time);
  const std::int64_t time_index = found - times.begin();
  if (found == times.end() || *found != time || !rebalancer_->is_due(time_index, *schedule_))
    return std::nullopt;
  if (paper_) calibration_ = paper_->rebalance(*rebalancer_, time_index, has_bar);
  const std::vector<double> committed = account().with_waiting_orders(has_bar);
  const std::span<const double> exposures = committed.empty() ? account().exposures() : committed;
  return rebalancer_->rebalance(time_index, {exposures, has_bar, !has_held_}, calibration_);
}

void Portfolio::record(std::int64_t time, const Rebalance& rebalance, Block& block) const {
  const PortfolioSettings& settings = rebalancer_->market().portfolio;
  RebalanceTally& tally = block.rebalances;
  ++tally.count;
  tally.latest_time = time;
  tally.missed_limits += rebalance.misses_limits ? 1 : 0;
  if (rebalance.is_under_target)
    ++(rebalance.is_held_down(settings.leverage) ? tally.held_down : tally.under_target);
  if (settings.target_volatility) tally.leverages_needed.push_back(rebalance.leverage_needed);
  for (const auto& [symbol, weight] : rebalance.weights)
    block.targets.push_back({time, symbol, weight});
}

void Portfolio::decide(int time_index, Block& block) {
  const std::int64_t time = simulation_.step(time_index).time_before;
  const auto has_bar = [&](int symbol) { return simulation_.bar(time_index, symbol).took_orders; };
  std::optional<Rebalance> now = rebalance_at(time, has_bar);
  // The optimiser's and an allocator's weights are mostly what was held, so a late account takes
  // them as they have drifted since.
  if (earlier_ && delays_.size() > 1 && rebalancer_->market().portfolio.kind().has_limits()) {
    std::vector<Weight> held;
    for (int symbol = 0; symbol < std::ssize(account().exposures()); ++symbol) {
      if (account().committed(symbol) != 0) held.push_back({symbol, account().committed(symbol)});
    }
    earlier_ = {std::move(held)};
  }
  for (std::size_t i = 0; i < accounts_.size(); ++i) {
    const std::optional<Rebalance>& taken = delays_[i] > 0 ? earlier_ : now;
    if (taken) accounts_[i].rebalance(taken->weights, has_bar, rebalancer_->market().min_trade);
  }
  if (now) {
    has_held_ = has_held_ || !now->weights.empty();
    variance_scale_ = now->variance_scale;
    if (keeps_detail_) record(time, *now, block);
  }
  earlier_ = std::move(now);
}

Portfolio::Block Portfolio::advance() {
  Block block{std::vector<std::vector<BarResult>>(accounts_.size())};
  for (int time_index = 0; time_index < std::ssize(simulation_.times()); ++time_index) {
    decide(time_index, block);
    for (std::size_t i = 0; i < accounts_.size(); ++i)
      block.results[i].push_back(accounts_[i].trade(
          simulation_, time_index, i == 0 && keeps_detail_ ? &block.deals : nullptr));
    if (paper_) paper_->trade(time_index, seen_);
    if (!keeps_detail_) continue;
    block.sides.push_back(account().sides());
    if (const RiskModel* risk = rebalancer_->risk())
      block.risks
          .emplace_back(assess_bar(simulation_, time_index, account(), block.results[0].back(),
                                   rebalancer_->terms(), *risk))
          .variance *= variance_scale_;
  }
  return block;
}

}  // namespace lockstep
