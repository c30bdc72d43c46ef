#include "lockstep/eval/portfolio.hpp"

#include <numeric>

namespace lockstep {

PortfolioAccount::PortfolioAccount(const CrossSections& sections, const Terms& terms)
    : sections_(sections),
      terms_(terms),
      exposures_(sections.venue().parts.size()),
      orders_(exposures_.size()),
      latest_(exposures_.size()),
      contributions_(exposures_.size()) {
  terms_.accounts = 1;
}

void PortfolioAccount::hold(std::vector<double> exposures) {
  exposures_ = std::move(exposures);
  cash_ = 1 - std::accumulate(exposures_.begin(), exposures_.end(), 0.0);
}

void PortfolioAccount::drop_order(std::size_t part) {
  result_.unfilled += std::exchange(orders_[part], {}).is_new ? 1 : 0;
}

void PortfolioAccount::rebalance(std::int64_t place, std::span<const Weight> weights) {
  for (std::size_t part = 0; part < orders_.size(); ++part) drop_order(part);
  const bool is_staggered = sections_.venue().data.calendar().is_staggered();
  const std::int64_t time = sections_.timeline().times()[place];
  auto next = weights.begin();
  for (const Timeline::Row row : sections_.timeline().at(place)) {
    while (next != weights.end() && next->part < row.part) ++next;
    const double target = next != weights.end() && next->part == row.part ? next->weight : 0;
    const double gap = target - exposures_[row.part];
    if (gap == 0 || std::abs(gap) < terms_.rules.min_trade * std::abs(target)) continue;
    orders_[row.part] = {gap, true, is_staggered && sections_.opens_too_early(row, time)};
  }
}

void PortfolioAccount::gain(std::size_t part, double side, double amount) {
  sides_.returns.at(side < 0 ? 1 : 0) += amount;
  contributions_[part].returns += amount;
}

/// The position must be valued at `close_before`.
void PortfolioAccount::book(std::size_t part, const Fill<double>& fill, double quote,
                            double close_before) {
  const double before = exposures_[part];
  const double after = exposures_[part] += fill.shares;
  const double costs = fill.shares * (fill.price - quote) + fill.fee;
  cash_ -= fill.shares * fill.price + fill.fee;
  result_.costs += costs;
  result_.turnover += std::abs(fill.shares * fill.price);
  result_.round_trips += before != 0 && before * after <= 0 ? 1 : 0;
  ++result_.fills;
  ++contributions_[part].fills;
  gain(part, after != 0 ? after : before, -costs);
  if (deals_ == nullptr) return;
  deals_->push_back({time_,
                     sections_.venue().parts[part].symbol,
                     0,
                     {fill.kind, fill.shares * fill.price, fill.price * close_before, fill.fee}});
}

void PortfolioAccount::trade_part(std::size_t part, const Move<double>& move, double close_before) {
  WaitingOrder& order = orders_[part];
  const double before = exposures_[part];
  const double quote = order.fills_at_close ? move.close : move.open;
  if (const double shares = std::clamp(order.value, -move.capacity, move.capacity); shares != 0) {
    book(part, taking(terms_.rules, move.costs, FillKind::kOrder, shares, quote), quote,
         close_before);
    order.value -= shares;
  }
  result_.unfilled += order.is_new && order.value != 0 ? 1 : 0;
  const double after = exposures_[part];
  const double charges = carry(move, before, order.fills_at_close ? before : after);
  cash_ -= charges;
  result_.costs += charges;
  gain(part, before, before * (quote - 1));
  gain(part, after != 0 ? after : before, after * (move.close - quote) - charges);
  // A fill at the close leaves nothing too early about the open after it.
  order = {order.value * move.close};
  exposures_[part] *= move.close;
  latest_[part] = {move.costs, close_before * move.close};
  contributions_[part].bars_held += after != 0 ? 1 : 0;
}

void PortfolioAccount::close_part(std::size_t part, bool delists) {
  drop_order(part);
  const double held = exposures_[part];
  if (held == 0) return;
  const Move<double> closing = closing_move<double>(
      {.costs = latest_[part].costs, .delists = delists}, held, terms_.delisting_loss);
  gain(part, held, held * (closing.close - 1));
  book(part, taking(terms_.rules, closing.costs, FillKind::kCloseOut, -held, closing.close),
       closing.close, latest_[part].close);
}

BarResult PortfolioAccount::trade(const Simulation& simulation, int place,
                                  std::vector<Deal>* deals) {
  sides_ = {};
  if (has_ended_) return {};
  std::tie(time_, deals_) = std::tie(simulation.times()[place], deals);
  double net = 0;
  for (std::size_t part = 0; part < exposures_.size(); ++part) {
    if (exposures_[part] == 0 && orders_[part].value == 0) continue;
    if (const auto& [move, close_before, stale] = simulation.bars(place)[part]; move) {
      const double before = exposures_[part];
      trade_part(part, terms_.applied_to(*move, equity_), close_before);
      stale.count(exposures_[part] / move->close - before, result_);
      if (move->delists) close_part(part, true);
    }
    net += exposures_[part];
    sides_.gross_exposure += std::abs(exposures_[part]);
  }
  double growth = std::max(cash_ + net, 0.0);
  result_.exposure = ratio(net, growth);
  sides_.gross_exposure = ratio(sides_.gross_exposure, growth);
  const bool is_last = time_ == sections_.timeline().times().back();
  has_ended_ = growth == 0 || (!terms_.goes_on && (is_last || equity_ * growth <= terms_.ruin));
  if (has_ended_) {
    for (std::size_t part = 0; part < exposures_.size(); ++part) close_part(part, false);
    growth = std::max(cash_, 0.0);
  } else if (growth != 1) {
    cash_ /= growth;
    for (std::size_t part = 0; part < exposures_.size(); ++part) {
      exposures_[part] /= growth;
      orders_[part].value /= growth;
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
      schedule_(market.portfolio.rebalance, sections.venue().data.calendar()),
      keeps_detail_(keeps_detail) {
  accounts_.emplace_back(sections, terms);
  for (const Follower& follower : followers) {
    accounts_.emplace_back(sections, follower.terms);
    delays_.push_back(follower.delay);
  }
}

void Portfolio::decide(std::int64_t place, Block& block) {
  const std::int64_t time = sections_.timeline().times()[place];
  std::optional<std::vector<Weight>> weights;
  if (!account().has_ended() && rebalancer_.has_signals(place) && schedule_.is_due(time))
    weights = rebalancer_.weights(place, account().exposures());
  for (std::size_t i = 0; i < accounts_.size(); ++i) {
    const std::optional<std::vector<Weight>>& taken = delays_[i] > 0 ? earlier_ : weights;
    if (taken) accounts_[i].rebalance(place, *taken);
  }
  if (weights && keeps_detail_) {
    block.rebalances.push_back(time);
    for (const auto& [part, weight] : *weights)
      block.targets.push_back({time, sections_.venue().parts[part].symbol, weight});
  }
  earlier_ = std::move(weights);
}

// The simulation has no result for the timeline's first place, so its own are one behind.
Portfolio::Block Portfolio::advance(const Simulation& simulation) {
  Block block{std::vector<std::vector<BarResult>>(accounts_.size())};
  if (simulation.first_place() == 0) decide(0, block);
  for (int place = 0; place < std::ssize(simulation.times()); ++place) {
    for (std::size_t i = 0; i < accounts_.size(); ++i) {
      block.results[i].push_back(
          accounts_[i].trade(simulation, place, i == 0 && keeps_detail_ ? &block.deals : nullptr));
    }
    if (keeps_detail_) block.sides.push_back(account().sides());
    decide(simulation.first_place() + place + 1, block);
  }
  return block;
}

}  // namespace lockstep
