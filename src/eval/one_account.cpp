#include "lockstep/eval/one_account.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/holdout.hpp"

namespace lockstep {
namespace {

/// The comparison of one account: the symbols that have a bar and are in the universe, in equal
/// weights, rebalanced each month.
void follow_equal_weights(Portfolio& portfolio, const CrossSections& sections) {
  MarketSettings market = sections.market_data().settings;
  market.portfolio = {.name = "top", .top = {1, true}, .rebalance = "month"};
  market.min_trade = 0;
  portfolio.follow(sections, std::vector<double>(sections.market_data().starts.back()), market);
}

/// One book runs through all the folds, each of which only brings its own signals.
class OneAccount final : public Accounts {
 public:
  OneAccount(const MarketData& first, const Window& whole, int threads)
      : data_(first.data),
        whole_(data_, whole, first.settings),
        threads_(threads),
        simulation_(whole_, {}, threads) {
    if (!first.settings.benchmark.empty()) benchmark_.emplace(whole_);
  }

  void begin_fold(const MarketData& market_data, std::span<const Decisions> members) override {
    const CrossSections& sections = *(sections_ = std::make_unique<CrossSections>(market_data));
    const SharedArray<double> truth = read_truth(market_data);
    if (portfolios_.empty()) open_portfolios(!truth.empty(), members.size());
    for (std::size_t i = 0, member = 0; i < portfolios_.size(); ++i) {
      if (roles_[i] == kBuyAndHold) {
        follow_equal_weights(portfolios_[i], sections);
        continue;
      }
      portfolios_[i].follow(sections,
                            roles_[i] == kModel       ? mean_signals(members)
                            : roles_[i] == kReference ? truth
                                                      : members[member++].signals,
                            market_data.settings);
    }
    fold_end_ = market_data.window.period.end;
  }

  std::optional<AccountsBlock> advance(std::int64_t end) override {
    if (!simulation_.advance(std::min(end, fold_end_))) return std::nullopt;
    AccountsBlock block{simulation_.times()};
    std::vector<Portfolio::Block> traded(portfolios_.size());
    parallel_items(threads_, std::ssize(traded),
                   [&](std::int64_t i) { traded[i] = portfolios_[i].advance(); });
    for (std::size_t i = 0;
         const Scenario scenario : {kModel, kZeroCosts, kDoubleCosts, kOneBarLate})
      block.whole.at(scenario) = std::move(traded[0].results[i++]);
    for (std::size_t i = 1; i < traded.size(); ++i)
      (roles_[i] == kMember ? block.by_member.emplace_back() : block.whole.at(roles_[i])) =
          std::move(traded[i].results[0]);
    if (benchmark_) block.whole[kBuyAndHold] = benchmark_->results_at(block.times);
    block.deals = std::move(traded[0].deals);
    block.sides = std::move(traded[0].sides);
    block.targets = std::move(traded[0].targets);
    block.rebalances = traded[0].rebalances;
    return block;
  }

  void take_totals(Range /*times*/, AccountTotals& totals) override {
    for (const SymbolRows& part : whole_.parts) {
      const PortfolioAccount::Contribution own =
          portfolios_[0].account().take_contribution(part.symbol);
      PortfolioAccount::Contribution& sum = totals.contributions[part.symbol];
      sum = {sum.returns + own.returns, sum.fills + own.fills, sum.bars_held + own.bars_held};
    }
  }

  [[nodiscard]] const CrossSections* sections() const override { return sections_.get(); }

 private:
  /// The role of a portfolio that trades one member's signals by themselves.
  static constexpr Scenario kMember = kScenarios;

  void open_portfolios(bool has_reference, std::size_t members) {
    const Terms& terms = whole_.terms;
    const std::array<Portfolio::Follower, 3> scenarios{
        {{terms.at_costs(0)}, {terms.at_costs(2)}, {terms, 1}}};
    portfolios_.emplace_back(simulation_, terms, true, scenarios);
    roles_ = {kModel};
    if (!benchmark_) roles_.push_back(kBuyAndHold);
    if (has_reference) roles_.push_back(kReference);
    roles_.insert(roles_.end(), members > 1 ? members : 0, kMember);
    for (const Scenario role : std::span(roles_).subspan(1))
      portfolios_.emplace_back(simulation_,
                               role == kBuyAndHold ? buy_and_hold(terms).terms : terms);
  }

  Dataset data_;  ///< A copy, since the first fold's view of it does not last.
  MarketData whole_;
  int threads_;
  Simulation simulation_;
  std::optional<BenchmarkHolding> benchmark_;
  std::vector<Portfolio> portfolios_;  ///< The first is the model's, with its scenarios.
  std::vector<Scenario> roles_;        ///< By portfolio.
  std::unique_ptr<CrossSections> sections_;
  std::int64_t fold_end_ = 0;
};

}  // namespace

std::unique_ptr<Accounts> open_one_account(const MarketData& first, const Window& whole,
                                           int threads) {
  return std::make_unique<OneAccount>(first, whole, threads);
}

std::vector<Validated> validate_one_account(const MarketData& market_data,
                                            const SharedArray<double>& signals,
                                            std::span<const TradingSettings> variants,
                                            int threads) {
  const CrossSections sections(market_data);
  Simulation simulation(market_data, {}, threads);
  std::vector<Portfolio> portfolios;
  for (const TradingSettings& variant : variants)
    portfolios.emplace_back(simulation, market_data.terms)
        .follow(sections, signals, variant.market);
  std::vector<RunningMeasures> running(variants.size());
  while (simulation.advance()) {
    parallel_items(threads, std::ssize(variants), [&](std::int64_t i) {
      const Portfolio::Block block = portfolios[i].advance();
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
