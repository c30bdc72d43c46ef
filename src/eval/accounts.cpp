#include "lockstep/eval/accounts.hpp"

#include "lockstep/device/threads.hpp"

namespace lockstep {

void AccountTotals::append(const AccountTotals& later) {
  std::ranges::transform(orders, later.orders, orders.begin(), std::plus());
  for (const auto& [symbol, own] : later.contributions) {
    PortfolioAccount::Contribution& sum = contributions[symbol];
    sum = {sum.returns + own.returns, sum.fills + own.fills, sum.bars_held + own.bars_held};
  }
  if (!later.drivers.empty()) drivers = later.drivers;
  by_member.resize(std::max(by_member.size(), later.by_member.size()));
  for (std::size_t i = 0; i < later.by_member.size(); ++i) by_member[i].append(later.by_member[i]);
}

void measure_members(std::span<const std::vector<BarResult>> results, AccountsBlock& block,
                     std::vector<RunningMeasures>& measures, int threads) {
  measures.resize(results.size());
  block.member_growths.resize(std::min(results.size(), kMostMembersCharted));
  parallel_items(threads, std::ssize(results), [&](std::size_t member) {
    measures[member].add_all(results[member], block.whole[kBuyAndHold]);
    if (member >= kMostMembersCharted) return;
    block.member_growths[member].resize(results[member].size());
    std::ranges::transform(results[member], block.member_growths[member].begin(),
                           &BarResult::growth);
  });
}

// An expected return is no weight, so a portfolio of given weights has no reference.
SharedArray<double> read_truth(const MarketData& market_data) {
  if (!market_data.data.has_expected_returns() ||
      market_data.settings.portfolio.kind().signals == SignalUse::kWeight)
    return {};
  std::vector<double> all;
  all.reserve(market_data.starts.back());
  for (const SymbolRows& part : market_data.parts)
    std::ranges::copy(market_data.data.expected_returns(part.rows), std::back_inserter(all));
  return all;
}

BenchmarkHolding::BenchmarkHolding(const MarketData& market_data) {
  MarketData alone(market_data.data, std::vector{market_data.window.benchmark},
                   market_data.settings);
  alone.window = market_data.window;
  alone.settings.capital.reset();
  alone.terms.ignores_universe = true;
  Simulation simulation(alone, {buy_and_hold(alone.terms)}, 1);
  for (Simulation::Group group = simulation.whole({0, 1}); simulation.advance();) {
    for (std::size_t i = 0; const BarResult& bar : simulation.results(group))
      results_.emplace_back(simulation.times()[i++], bar);
  }
}

std::vector<BarResult> BenchmarkHolding::results_at(std::span<const std::int64_t> times) {
  std::vector<BarResult> all;
  for (const std::int64_t time : times) {
    BarResult& sum =
        all.emplace_back(BarResult{.exposure = exposure_, .gross_exposure = exposure_});
    for (; !results_.empty() && results_.front().first <= time; results_.pop_front())
      sum = sum.followed_by(results_.front().second);
    exposure_ = results_.empty() ? 0 : sum.exposure;
  }
  return all;
}

}  // namespace lockstep
