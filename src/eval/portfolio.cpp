#include "lockstep/eval/portfolio.hpp"

#include <algorithm>

namespace lockstep {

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

void Portfolio::follow(const CrossSections& sections, SharedArray<double> signals,
                       const MarketSettings& market) {
  rebalancer_ = std::make_unique<Rebalancer>(sections, std::move(signals), market);
  min_trade_ = market.min_trade;
  if (std::exchange(rebalance_, market.portfolio.rebalance) != market.portfolio.rebalance)
    schedule_ =
        std::make_unique<RebalanceSchedule>(rebalance_, simulation_.market_data().data.calendar());
}

std::optional<std::vector<Weight>> Portfolio::weights_at(std::int64_t time) {
  if (account().has_ended()) return std::nullopt;
  const std::span times = rebalancer_->sections().timeline().times();
  const auto found = std::ranges::lower_bound(times, time);
  const std::int64_t time_index = found - times.begin();
  if (found == times.end() || *found != time || !rebalancer_->has_signals(time_index) ||
      !schedule_->is_due(time))
    return std::nullopt;
  return rebalancer_->weights(time_index, account().exposures());
}

void Portfolio::decide(int time_index, Block& block) {
  const std::int64_t time = simulation_.step(time_index).time_before;
  std::optional<std::vector<Weight>> weights = weights_at(time);
  const auto has_bar = [&](int symbol) { return simulation_.bar(time_index, symbol).took_orders; };
  for (std::size_t i = 0; i < accounts_.size(); ++i) {
    const std::optional<std::vector<Weight>>& taken = delays_[i] > 0 ? earlier_ : weights;
    if (taken) accounts_[i].rebalance(*taken, has_bar, min_trade_);
  }
  if (weights && keeps_detail_) {
    ++block.rebalances;
    for (const auto& [symbol, weight] : *weights) block.targets.push_back({time, symbol, weight});
  }
  earlier_ = std::move(weights);
}

Portfolio::Block Portfolio::advance() {
  Block block{std::vector<std::vector<BarResult>>(accounts_.size())};
  for (int time_index = 0; time_index < std::ssize(simulation_.times()); ++time_index) {
    decide(time_index, block);
    for (std::size_t i = 0; i < accounts_.size(); ++i)
      block.results[i].push_back(accounts_[i].trade(
          simulation_, time_index, i == 0 && keeps_detail_ ? &block.deals : nullptr));
    if (keeps_detail_) block.sides.push_back(account().sides());
  }
  return block;
}

}  // namespace lockstep
