#include "lockstep/eval/portfolio_account.hpp"

#include <algorithm>
#include <numeric>
#include "lockstep/core/ratio.hpp"

namespace lockstep {

PortfolioAccount::PortfolioAccount(std::size_t symbols, const Terms& terms, std::int64_t last_time)
    : terms_(terms), last_time_(last_time), exposures_(symbols), positions_(symbols) {
  terms_.accounts = 1;
}

void PortfolioAccount::hold(std::vector<double> exposures) {
  exposures_ = std::move(exposures);
  cash_ = 1 - std::accumulate(exposures_.begin(), exposures_.end(), 0.0);
  active_.resize(exposures_.size());
  std::iota(active_.begin(), active_.end(), 0);
}

std::vector<double> PortfolioAccount::with_waiting_orders(const HasBar& has_bar) const {
  std::vector<double> all;
  for (const int symbol : active_) {
    if (order(symbol) == 0 || has_bar(symbol)) continue;
    if (all.empty()) all = exposures_;
    all[symbol] = committed(symbol);
  }
  return all;
}

void PortfolioAccount::drop_order(int symbol) {
  positions_[symbol].order = 0;
  result_.unfilled += std::exchange(positions_[symbol].is_order_new, false) ? 1 : 0;
}

void PortfolioAccount::rebalance(std::span<const Weight> weights, const HasBar& has_bar,
                                 double min_trade) {
  // Weights that include the halted holdings leave the others all their room, but for this share.
  constexpr double kRounding = 1e-12;
  // By side: what may be held, less what cannot be traded now, and the targets that can.
  std::array<double, 2> room{};
  std::array<double, 2> targets{};
  std::erase_if(active_, [&](int symbol) {
    return exposures_[symbol] == 0 && positions_[symbol].order == 0;
  });
  const auto held = std::ssize(active_);
  for (const auto& [symbol, weight] : weights) {
    room.at(weight < 0 ? 1 : 0) += std::abs(weight);
    if (has_bar(symbol)) targets.at(weight < 0 ? 1 : 0) += std::abs(weight);
    if (exposures_[symbol] == 0 && positions_[symbol].order == 0) active_.push_back(symbol);
  }
  asked_exposure_ = room[0] + room[1];
  std::ranges::inplace_merge(active_, active_.begin() + held);
  for (const int symbol : active_) {
    if (has_bar(symbol)) continue;
    const double kept = committed(symbol);
    room.at(kept < 0 ? 1 : 0) -= std::abs(kept);
  }
  auto next = weights.begin();
  for (const int symbol : active_) {
    const double weight = next != weights.end() && next->symbol == symbol ? next++->weight : 0;
    if (!has_bar(symbol)) continue;
    drop_order(symbol);
    const int side = weight < 0 ? 1 : 0;
    const double share = std::clamp(ratio(room.at(side), targets.at(side)), 0.0, 1.0);
    const double target = share > 1 - kRounding ? weight : weight * share;
    const double gap = target - exposures_[symbol];
    if (gap == 0 || std::abs(gap) < min_trade * std::abs(target)) continue;
    positions_[symbol].order = gap;
    positions_[symbol].is_order_new = true;
  }
}

void PortfolioAccount::gain(int symbol, double side, double amount) {
  sides_.returns.at(side < 0 ? 1 : 0) += amount;
  positions_[symbol].contribution.returns += amount;
}

/// Books a fill. The position must be valued at `close_before`.
void PortfolioAccount::book(int symbol, const Fill<double>& fill, double quote,
                            double close_before) {
  const double before = exposures_[symbol];
  const double after = exposures_[symbol] += fill.shares;
  const double costs = fill.shares * (fill.price - quote) + fill.fee;
  cash_ -= fill.shares * fill.price + fill.fee;
  result_.costs += costs;
  result_.turnover += std::abs(fill.shares * fill.price);
  result_.round_trips += before != 0 && before * after <= 0 ? 1 : 0;
  ++result_.fills;
  ++positions_[symbol].contribution.fills;
  positions_[symbol].bought += newly_bought(terms_.rules, before, after);
  gain(symbol, after != 0 ? after : before, -costs);
  if (deals_ != nullptr)
    deals_->push_back({time_,
                       symbol,
                       0,
                       {fill.kind, fill.shares * fill.price, fill.price * close_before, fill.fee}});
}

void PortfolioAccount::plan_fills(const Simulation& simulation, int time_index) {
  plans_.clear();
  for (const int symbol : active_) {
    Position& position = positions_[symbol];
    const double held = exposures_[symbol];
    if (held == 0 && position.order == 0) continue;
    const Simulation::PartBar& bar = simulation.bar(time_index, symbol);
    PlannedFill& plan = plans_.emplace_back(
        PlannedFill{.symbol = symbol, .quote = 1, .long_value = std::max(held, 0.0)});
    stakes_.push_back({symbol, {held, held}});
    if (!bar.move) continue;
    plan.bar = &bar;
    Move<double>& move = plan.move = terms_.applied_to(*bar.move, equity_);
    // No price of a later bar is too early for what is left of an order.
    move.is_too_early = move.is_too_early && position.is_order_new;
    plan.quote = move.quote(terms_.rules.fill);
    if (move.begins_date && (terms_.rules.fill != FillTime::kDecidingClose || move.is_too_early))
      position.bought = 0;
    if (position.order == 0) continue;
    plan.shares =
        std::clamp(tradable(terms_.rules, move, position.order, plan.quote, held, position.bought),
                   -move.capacity, move.capacity);
    plan.lowering = std::clamp(plan.shares, std::min(-held, 0.0), std::max(-held, 0.0));
  }
}

// Equity and exposure are taken at the prices of the fills, and after their costs.
double PortfolioAccount::room_to_raise() const {
  // A smaller share of the equity is not worth a fill.
  constexpr double kLeastRaised = 1e-9;
  const double most = asked_exposure_ + kMostExcessExposure;
  double room = most * cash_;
  double wanted = 0;
  for (const PlannedFill& plan : plans_) {
    const double held = exposures_[plan.symbol];
    room += (most * held - std::abs(held + plan.lowering)) * plan.quote;
    const double shares = plan.shares;
    if (shares == 0) continue;
    const Fill<double> whole =
        taking(terms_.rules, plan.move.costs, FillKind::kOrder, shares, plan.quote);
    const double cost_of_a_share =
        std::abs(whole.price - plan.quote) + whole.fee / std::abs(shares);
    room -= most * cost_of_a_share * std::abs(plan.lowering);
    wanted += (plan.quote + most * cost_of_a_share) * std::abs(plan.raising());
  }
  if (room >= wanted) return 1;
  return room > kLeastRaised ? room / wanted : 0;
}

void PortfolioAccount::trade_symbol(PlannedFill& plan, double shares) {
  const int symbol = plan.symbol;
  const Move<double>& move = plan.move;
  Position& position = positions_[symbol];
  const double before = exposures_[symbol];
  if (shares != 0)
    book(symbol, taking(terms_.rules, move.costs, FillKind::kOrder, shares, plan.quote), plan.quote,
         plan.bar->close_before);
  position.order = (position.order - shares) * move.close;
  result_.unfilled += std::exchange(position.is_order_new, false) && position.order != 0 ? 1 : 0;
  plan.bar->stale.count(shares, result_);
  const double after = stakes_[&plan - plans_.data()].positions[1] = exposures_[symbol];
  const double charges = carry(move, before, move.is_too_early ? before : after);
  carry_ += charges;
  result_.costs += charges;
  const std::array gains{before * (plan.quote - 1), after * (move.close - plan.quote)};
  gain(symbol, before, gains[0]);
  gain(symbol, after != 0 ? after : before, gains[1] - charges);
  if (plan.bar->is_suspected_split) result_.split_gain += gains[0] + gains[1];
  exposures_[symbol] *= move.close;
  const bool was_bought_before =
      move.begins_date && terms_.rules.fill == FillTime::kDecidingClose && !move.is_too_early;
  position.bought = was_bought_before ? 0 : position.bought * move.close;
  position.is_margined = move.is_margined;
  position.costs = move.costs;
  position.close = plan.bar->close_before * move.close;
  position.contribution.bars_held += after != 0 ? 1 : 0;
  plan.long_value = std::max(plan.long_value, after);
}

double PortfolioAccount::free_cash() const {
  double cash = cash_;
  for (const PlannedFill& plan : plans_)
    cash += positions_[plan.symbol].is_margined ? exposures_[plan.symbol] : 0;
  return cash;
}

// The long positions bear the margin, since they use the cash.
void PortfolioAccount::pay_interest(const Simulation::Step& step, double cash_before) {
  const MeanCash cash(cash_before, free_cash(), step.paused);
  const double margin = cash.debt * step.margin * terms_.cost_factor;
  sides_.interest = cash.balance * step.interest;
  cash_ += sides_.interest - margin - std::exchange(carry_, 0);
  result_.costs += margin;
  result_.riskless = step.interest;
  if (margin == 0) return;
  double longs = 0;
  for (const PlannedFill& plan : plans_) longs += plan.long_value;
  for (const PlannedFill& plan : plans_)
    gain(plan.symbol, 1, -margin * ratio(plan.long_value, longs));
}

void PortfolioAccount::close_position(int symbol, const Move<double>& last) {
  drop_order(symbol);
  const double held = exposures_[symbol];
  if (held == 0) return;
  const double quote = closing_quote(held, last, terms_.delisting_loss);
  gain(symbol, held, held * (quote - 1));
  book(symbol, taking(terms_.rules, positions_[symbol].costs, FillKind::kCloseOut, -held, quote),
       quote, positions_[symbol].close);
}

void PortfolioAccount::mark_to_market() {
  double net = 0;
  double gross = 0;
  for (const PlannedFill& plan : plans_) {
    net += exposures_[plan.symbol];
    gross += std::abs(exposures_[plan.symbol]);
  }
  double growth = std::max(cash_ + net, 0.0);
  result_.exposure = ratio(net, growth);
  result_.gross_exposure = sides_.gross_exposure = ratio(gross, growth);
  has_ended_ = growth == 0 || time_ == last_time_ || equity_ * growth <= terms_.ruin;
  if (has_ended_) {
    for (const PlannedFill& plan : plans_) close_position(plan.symbol, {});
    growth = std::max(cash_, 0.0);
  }
  equity_ *= result_.growth = growth;
  if (has_ended_) return;
  cash_ /= growth;
  for (const PlannedFill& plan : plans_) {
    for (double* value : {&exposures_[plan.symbol], &positions_[plan.symbol].order,
                          &positions_[plan.symbol].bought})
      *value /= growth;
  }
}

BarResult PortfolioAccount::trade(const Simulation& simulation, int time_index,
                                  std::vector<Deal>* deals) {
  stakes_.clear();
  const Simulation::Step step = simulation.step(time_index);
  sides_ = {.interest = step.interest};
  if (has_ended_) return BarResult::in_cash(step.interest);
  std::tie(time_, deals_) = std::tie(simulation.times()[time_index], deals);
  plan_fills(simulation, time_index);
  const double cash_before = free_cash();
  const double share = room_to_raise();
  for (const bool raises : {false, true}) {
    for (PlannedFill& plan : plans_) {
      if (plan.bar != nullptr && (plan.raising() != 0) == raises)
        trade_symbol(plan, share == 1 ? plan.shares : plan.lowering + share * plan.raising());
    }
  }
  pay_interest(step, cash_before);
  for (const PlannedFill& plan : plans_) {
    if (plan.move.delists) close_position(plan.symbol, plan.move);
  }
  mark_to_market();
  return std::exchange(result_, {});
}

}  // namespace lockstep
