#include "lockstep/eval/one_account.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/holdout.hpp"

namespace lockstep {
namespace {

class OneAccount final : public Accounts {
 public:
  OneAccount(const MarketData& market_data, std::span<const Decisions> members, int threads)
      : Accounts(market_data, threads),
        sections_(market_data),
        simulation_(market_data, {buy_and_hold(market_data.terms)}, threads),
        holding_(simulation_.whole({0, 1})) {
    const Terms& terms = market_data.terms;
    const MarketSettings& market = market_data.settings;
    const std::array<Portfolio::Follower, 3> scenarios{
        {{terms.at_costs(0)}, {terms.at_costs(2)}, {terms, 1}}};
    portfolios_.emplace_back(sections_, mean_signals(members), market, terms, true, scenarios);
    if (!truth().empty()) portfolios_.emplace_back(sections_, truth(), market, terms);
    for (std::size_t i = 0; i < members.size() && members.size() > 1; ++i)
      portfolios_.emplace_back(sections_, members[i].signals, market, terms);
  }

  [[nodiscard]] const CrossSections* sections() const override { return &sections_; }

  void add_to(AccountTotals& totals) const override {
    for (std::size_t i = 0; i < market_data_.parts.size(); ++i) {
      const PortfolioAccount::Contribution& own = portfolios_[0].account().contribution(i);
      PortfolioAccount::Contribution& sum = totals.contributions[market_data_.parts[i].symbol];
      sum = {sum.returns + own.returns, sum.fills + own.fills, sum.bars_held + own.bars_held};
    }
  }

 private:
  std::optional<AccountsBlock> trade_block() override {
    if (!simulation_.advance()) return std::nullopt;
    AccountsBlock block{simulation_.times()};
    std::vector<Portfolio::Block> traded(portfolios_.size());
    parallel_items(threads_, std::ssize(traded) + 1, [&](std::int64_t i) {
      if (i < std::ssize(traded)) traded[i] = portfolios_[i].advance(simulation_);
      if (i == std::ssize(traded)) block.whole[kBuyAndHold] = simulation_.results(holding_);
    });
    for (std::size_t i = 0;
         const Scenario scenario : {kModel, kZeroCosts, kDoubleCosts, kOneBarLate})
      block.whole.at(scenario) = std::move(traded[0].results[i++]);
    for (std::size_t i = 1; i < traded.size(); ++i) {
      (i == 1 && !truth().empty() ? block.whole[kReference] : block.by_member.emplace_back()) =
          std::move(traded[i].results[0]);
    }
    block.deals = std::move(traded[0].deals);
    block.sides = std::move(traded[0].sides);
    block.targets = std::move(traded[0].targets);
    block.rebalances = std::ssize(traded[0].rebalances);
    return block;
  }

  CrossSections sections_;
  Simulation simulation_;
  Simulation::Group holding_;
  /// The model's with its scenarios, then any reference, and then one for each member.
  std::vector<Portfolio> portfolios_;
};

}  // namespace

std::unique_ptr<Accounts> open_one_account(const MarketData& market_data,
                                           std::span<const Decisions> members, int threads) {
  return std::make_unique<OneAccount>(market_data, members, threads);
}

std::vector<Validated> validate_one_account(const MarketData& market_data,
                                            const SharedArray<double>& signals,
                                            std::span<const TradingSettings> variants,
                                            int threads) {
  const CrossSections sections(market_data);
  std::vector<Portfolio> portfolios;
  for (const TradingSettings& variant : variants)
    portfolios.emplace_back(sections, signals, variant.market,
                            make_terms(variant.market, market_data.data, 1));
  std::vector<RunningMeasures> running(variants.size());
  for (Simulation simulation(market_data, {}, threads); simulation.advance();) {
    parallel_items(threads, std::ssize(variants), [&](std::int64_t i) {
      const Portfolio::Block block = portfolios[i].advance(simulation);
      for (const BarResult& bar : block.results[0]) running[i].add(bar);
    });
  }
  const ForwardReturns returns(sections, variants[0].label.horizon, threads);
  const double rank_ic = measure_information(returns, signals, false, threads).rank_ic.mean();
  std::vector<Validated> results;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    ValidationScore score = score_of(running[i].result(market_data.window.bars_per_year));
    score.metrics.emplace_back("rank_ic", rank_ic);
    if (variants[i].signal.choose_by == "rank-ic") score.score = rank_ic;
    results.push_back({score, SignalRule{variants[i].signal.smoothing}});
  }
  return results;
}

}  // namespace lockstep
