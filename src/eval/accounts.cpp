#include "lockstep/eval/accounts.hpp"

namespace lockstep {
namespace {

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

/// Two bars of one account, as one.
BarResult followed_by(const BarResult& first, const BarResult& second) {
  return {first.growth * second.growth,
          first.costs + first.growth * second.costs,
          second.exposure,
          first.turnover + first.growth * second.turnover,
          first.fills + second.fills,
          first.round_trips + second.round_trips,
          first.unfilled + second.unfilled};
}

}  // namespace

Accounts::Accounts(const MarketData& market_data, int threads)
    : market_data_(market_data), threads_(threads), truth_(read_truth(market_data)) {
  if (!market_data.settings.benchmark.empty()) trade_benchmark();
}

void Accounts::trade_benchmark() {
  MarketData alone(market_data_.data, std::vector{market_data_.window.benchmark},
                   market_data_.settings);
  alone.window = market_data_.window;
  alone.settings.capital.reset();
  alone.terms.ignores_universe = true;
  Simulation simulation(alone, {buy_and_hold(alone.terms)}, 1);
  for (Simulation::Group group = simulation.whole({0, 1}); simulation.advance();) {
    for (std::size_t i = 0; const BarResult& bar : simulation.results(group))
      benchmark_.emplace_back(simulation.times()[i++], bar);
  }
}

// Its bars between two of the model's times count at the later one.
void Accounts::add_benchmark(AccountsBlock& block) {
  for (std::size_t time_index = 0; time_index < block.times.size(); ++time_index) {
    BarResult& sum = block.whole[kBuyAndHold][time_index] = {.exposure = benchmark_exposure_};
    for (; !benchmark_.empty() && benchmark_.front().first <= block.times[time_index];
         benchmark_.pop_front())
      sum = followed_by(sum, benchmark_.front().second);
    benchmark_exposure_ = benchmark_.empty() ? 0 : sum.exposure;
  }
}

std::optional<AccountsBlock> Accounts::advance() {
  std::optional<AccountsBlock> block = trade_block();
  if (block && !market_data_.settings.benchmark.empty()) add_benchmark(*block);
  return block;
}

}  // namespace lockstep
