#include "lockstep/eval/portfolio.hpp"

#include <numeric>

namespace lockstep {

PortfolioAccount::PortfolioAccount(const CrossSections& sections, const Terms& terms)
    : sections_(sections),
      terms_(terms),
      exposures_(sections.market_data().parts.size()),
      orders_(exposures_.size()),
      latest_(exposures_.size()),
      contributions_(exposures_.size()) {
  terms_.accounts = 1;
}

void PortfolioAccount::hold(std::vector<double> exposures) {
  exposures_ = std::move(exposures);
  cash_ = 1 - std::accumulate(exposures_.begin(), exposures_.end(), 0.0);
}

void PortfolioAccount::drop_order(std::size_t symbol_index) {
  result_.unfilled += std::exchange(orders_[symbol_index], {}).is_new ? 1 : 0;
}

void PortfolioAccount::rebalance(std::int64_t time_index, std::span<const Weight> weights) {
  for (std::size_t symbol_index = 0; symbol_index < orders_.size(); ++symbol_index)
    drop_order(symbol_index);
  auto next = weights.begin();
  for (const Timeline::Entry entry : sections_.timeline().at(time_index)) {
    while (next != weights.end() && next->symbol_index < entry.symbol_index) ++next;
    const double target =
        next != weights.end() && next->symbol_index == entry.symbol_index ? next->weight : 0;
    const double gap = target - exposures_[entry.symbol_index];
    if (gap == 0 || std::abs(gap) < terms_.rules.min_trade * std::abs(target)) continue;
    orders_[entry.symbol_index] = {gap, true};
  }
}

void PortfolioAccount::gain(std::size_t symbol_index, double side, double amount) {
  sides_.returns.at(side < 0 ? 1 : 0) += amount;
  contributions_[symbol_index].returns += amount;
}

/// The position must be valued at `close_before`.
void PortfolioAccount::book(std::size_t symbol_index, const Fill<double>& fill, double quote,
                            double close_before) {
  const double before = exposures_[symbol_index];
  const double after = exposures_[symbol_index] += fill.shares;
  const double costs = fill.shares * (fill.price - quote) + fill.fee;
  cash_ -= fill.shares * fill.price + fill.fee;
  result_.costs += costs;
  result_.turnover += std::abs(fill.shares * fill.price);
  result_.round_trips += before != 0 && before * after <= 0 ? 1 : 0;
  ++result_.fills;
  ++contributions_[symbol_index].fills;
  gain(symbol_index, after != 0 ? after : before, -costs);
  if (deals_ == nullptr) return;
  deals_->push_back({time_,
                     sections_.market_data().parts[symbol_index].symbol,
                     0,
                     {fill.kind, fill.shares * fill.price, fill.price * close_before, fill.fee}});
}

void PortfolioAccount::trade_part(std::size_t symbol_index, Move<double> move,
                                  double close_before) {
  WaitingOrder& order = orders_[symbol_index];
  const double before = exposures_[symbol_index];
  // No price of a later bar is too early for what is left of an order.
  move.is_too_early = move.is_too_early && order.is_new;
  const double quote = move.quote(terms_.rules.fill);
  if (const double shares = std::clamp(order.value, -move.capacity, move.capacity); shares != 0) {
    book(symbol_index, taking(terms_.rules, move.costs, FillKind::kOrder, shares, quote), quote,
         close_before);
    order.value -= shares;
  }
  result_.unfilled += order.is_new && order.value != 0 ? 1 : 0;
  const double after = exposures_[symbol_index];
  const double charges = carry(move, before, move.is_too_early ? before : after);
  cash_ -= charges;
  result_.costs += charges;
  gain(symbol_index, before, before * (quote - 1));
  gain(symbol_index, after != 0 ? after : before, after * (move.close - quote) - charges);

  order = {order.value * move.close};
  exposures_[symbol_index] *= move.close;
  latest_[symbol_index] = {move.costs, close_before * move.close};
  contributions_[symbol_index].bars_held += after != 0 ? 1 : 0;
}

void PortfolioAccount::close_part(std::size_t symbol_index, bool delists) {
  drop_order(symbol_index);
  const double held = exposures_[symbol_index];
  if (held == 0) return;
  const Move<double> closing = closing_move<double>(
      {.costs = latest_[symbol_index].costs, .delists = delists}, held, terms_.delisting_loss);
  gain(symbol_index, held, held * (closing.close - 1));
  book(symbol_index, taking(terms_.rules, closing.costs, FillKind::kCloseOut, -held, closing.close),
       closing.close, latest_[symbol_index].close);
}

BarResult PortfolioAccount::trade(const Simulation& simulation, int time_index,
                                  std::vector<Deal>* deals) {
  sides_ = {};
  if (has_ended_) return {};
  std::tie(time_, deals_) = std::tie(simulation.times()[time_index], deals);
  double net = 0;
  for (std::size_t symbol_index = 0; symbol_index < exposures_.size(); ++symbol_index) {
    if (exposures_[symbol_index] == 0 && orders_[symbol_index].value == 0) continue;
    if (const auto& [move, close_before, stale] = simulation.bars(time_index)[symbol_index]; move) {
      const double before = exposures_[symbol_index];
      trade_part(symbol_index, terms_.applied_to(*move, equity_), close_before);
      stale.count(exposures_[symbol_index] / move->close - before, result_);
      if (move->delists) close_part(symbol_index, true);
    }
    net += exposures_[symbol_index];
    sides_.gross_exposure += std::abs(exposures_[symbol_index]);
  }
  double growth = std::max(cash_ + net, 0.0);
  result_.exposure = ratio(net, growth);
  sides_.gross_exposure = ratio(sides_.gross_exposure, growth);
  const bool is_last = time_ == sections_.timeline().times().back();
  has_ended_ = growth == 0 || (!terms_.goes_on && (is_last || equity_ * growth <= terms_.ruin));
  if (has_ended_) {
    for (std::size_t symbol_index = 0; symbol_index < exposures_.size(); ++symbol_index)
      close_part(symbol_index, false);
    growth = std::max(cash_, 0.0);
  } else if (growth != 1) {
    cash_ /= growth;
    for (std::size_t symbol_index = 0; symbol_index < exposures_.size(); ++symbol_index) {
      exposures_[symbol_index] /= growth;
      orders_[symbol_index].value /= growth;
    }
  }
  equity_ *= result_.growth = growth;
  return std::exchange(result_, {});
}

Portfolio::Portfolio(const CrossSections& sections, SharedArray<double> signals,
                     const MarketSettings& market, const Terms& terms, bool keeps_detail,
                     std::span<const Follower> followers)
    : sections_(sections),
      rebalancer_(sections, std::move(signals), market),
      schedule_(market.portfolio.rebalance, sections.market_data().data.calendar()),
      keeps_detail_(keeps_detail) {
  accounts_.emplace_back(sections, terms);
  for (const Follower& follower : followers) {
    accounts_.emplace_back(sections, follower.terms);
    delays_.push_back(follower.delay);
  }
}

void Portfolio::decide(std::int64_t time_index, Block& block) {
  const std::int64_t time = sections_.timeline().times()[time_index];
  std::optional<std::vector<Weight>> weights;
  if (!account().has_ended() && rebalancer_.has_signals(time_index) && schedule_.is_due(time))
    weights = rebalancer_.weights(time_index, account().exposures());
  for (std::size_t i = 0; i < accounts_.size(); ++i) {
    const std::optional<std::vector<Weight>>& taken = delays_[i] > 0 ? earlier_ : weights;
    if (taken) accounts_[i].rebalance(time_index, *taken);
  }
  if (weights && keeps_detail_) {
    block.rebalances.push_back(time);
    for (const auto& [symbol_index, weight] : *weights)
      block.targets.push_back({time, sections_.market_data().parts[symbol_index].symbol, weight});
  }
  earlier_ = std::move(weights);
}

// The simulation has no result for the timeline's first place, so its own are one behind.
Portfolio::Block Portfolio::advance(const Simulation& simulation) {
  Block block{std::vector<std::vector<BarResult>>(accounts_.size())};
  if (simulation.first_place() == 0) decide(0, block);
  for (int time_index = 0; time_index < std::ssize(simulation.times()); ++time_index) {
    for (std::size_t i = 0; i < accounts_.size(); ++i) {
      block.results[i].push_back(accounts_[i].trade(
          simulation, time_index, i == 0 && keeps_detail_ ? &block.deals : nullptr));
    }
    if (keeps_detail_) block.sides.push_back(account().sides());
    decide(simulation.first_place() + time_index + 1, block);
  }
  return block;
}

}  // namespace lockstep
