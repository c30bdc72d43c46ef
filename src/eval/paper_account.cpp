#include "lockstep/eval/paper_account.hpp"

#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {
namespace {

Terms paper_terms(const Terms& real) {
  Terms terms = real.at_costs(0);
  terms.ruin = 0;
  // Live data cannot tell a delisting from a halt, and must give the same record.
  terms.delisting_loss = 0;
  return terms;
}

}  // namespace

PaperAccount::PaperAccount(const Simulation& simulation)
    : simulation_(simulation),
      account_(simulation.market_data().data.symbols().size(),
               paper_terms(simulation.market_data().terms), simulation.last_time()) {}

Calibration PaperAccount::rebalance(const Rebalancer& rebalancer, std::int64_t time_index,
                                    const PortfolioAccount::HasBar& has_bar) {
  PaperBook book = rebalancer.paper_book(time_index);
  account_.rebalance(book.weights, has_bar, 0);
  record_.hold(std::move(book));
  return rebalancer.calibration(record_);
}

void PaperAccount::trade(int time_index, std::optional<Range> seen) {
  const BarResult bar = account_.trade(simulation_, time_index, nullptr);
  if (!seen || !seen->contains(simulation_.times()[time_index]))
    record_.add_return(bar.excess_growth() - 1);
}

std::vector<Calibration> calibrate(const Rebalancer& rebalancer, std::optional<Range> seen,
                                   int threads) {
  const MarketData& market_data = rebalancer.sections().market_data();
  Simulation simulation(market_data, {}, threads);
  PaperAccount paper(simulation);
  RebalanceSchedule schedule(rebalancer.market().portfolio.rebalance, market_data.data.calendar());
  std::vector<Calibration> all;
  Calibration latest;
  while (simulation.advance()) {
    for (int step = 0; step < std::ssize(simulation.times()); ++step) {
      if (const auto now = std::ssize(all); rebalancer.is_due(now, schedule))
        latest = paper.rebalance(
            rebalancer, now, [&](int symbol) { return simulation.bar(step, symbol).took_orders; });
      all.push_back(latest);
      paper.trade(step, seen);
    }
  }
  // No order of the last time is traded, so it need not be known which symbols have a bar.
  all.push_back(rebalancer.can_decide(std::ssize(all))
                    ? paper.rebalance(rebalancer, std::ssize(all), [](int) { return true; })
                    : latest);
  return all;
}

}  // namespace lockstep
