#include "lockstep/eval/one_account.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/book.hpp"

namespace lockstep {
namespace {

/// The true expected returns as signals. Beside an allocator, they are traded by its rule.
Decisions reference_of(SharedArray<double> truth, const Decisions& model) {
  Decisions reference{.signals = std::move(truth)};
  if (model.rule.calibration.allocation.rate > 0) {
    reference.rule = model.rule;
    reference.rule.calibration.confidence = 1;
  }
  return reference;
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

  void begin_fold(const FoldTest& test) override {
    const MarketSettings& market = test.market_data.settings;
    const CrossSections& sections =
        *(sections_ = std::make_unique<CrossSections>(test.market_data));
    const SharedArray<double> truth =
        test.is_brief ? SharedArray<double>() : read_truth(test.market_data);
    if (portfolios_.empty() && test.is_brief) portfolios_.emplace_back(simulation_, whole_.terms);
    if (portfolios_.empty()) open_portfolios(!truth.empty(), test.members.size());
    const auto risk = test.is_brief && !market.portfolio.needs_risk()
                          ? nullptr
                          : std::make_shared<RiskModel>(data_, market, sections.period(), threads_);
    const auto follow = [&](Portfolio& portfolio, std::span<const Decisions> members) {
      std::vector<SignalRule> rules;
      for (const Decisions& member : members) rules.push_back(member.rule);
      portfolio.follow(
          std::make_unique<Rebalancer>(sections, signals_of_book(sections, members), market, risk),
          mean_calibration(rules), test.seen);
    };
    for (std::size_t i = 0, member = 0; i < portfolios_.size(); ++i) {
      if (roles_[i] == kModel) follow(portfolios_[i], test.members);
      if (roles_[i] == kBuyAndHold) portfolios_[i].follow(Rebalancer::of_comparison(sections));
      if (roles_[i] == kReference)
        follow(portfolios_[i], std::array{reference_of(truth, test.members[0])});
      if (roles_[i] == kMember) follow(portfolios_[i], test.members.subspan(member++, 1));
    }
    test_ = &test;
  }

  std::optional<AccountsBlock> advance(std::int64_t end) override {
    if (!simulation_.advance(std::min(end, test_->market_data.window.period.end)))
      return std::nullopt;
    AccountsBlock block{simulation_.times()};
    std::vector<Portfolio::Block> traded(portfolios_.size());
    parallel_items(threads_, std::ssize(traded),
                   [&](std::int64_t i) { traded[i] = portfolios_[i].advance(); });
    constexpr std::array kFollowers{kModel, kZeroCosts, kDoubleCosts, kOneBarLate};
    for (std::size_t i = 0; i < traded[0].results.size(); ++i)
      block.whole.at(kFollowers.at(i)) = std::move(traded[0].results[i]);
    std::vector<std::vector<BarResult>> by_member;
    for (std::size_t i = 1; i < traded.size(); ++i)
      (roles_[i] == kMember ? by_member.emplace_back() : block.whole.at(roles_[i])) =
          std::move(traded[i].results[0]);
    if (benchmark_) block.whole[kBuyAndHold] = benchmark_->results_at(block.times);
    measure_members(by_member, block, member_measures_, threads_);
    block.deals = std::move(traded[0].deals);
    block.sides = std::move(traded[0].sides);
    block.targets = std::move(traded[0].targets);
    block.risks = std::move(traded[0].risks);
    block.rebalances = std::move(traded[0].rebalances);
    keep_newest_weights(block, newest_weights_);
    return block;
  }

  // Explaining takes time, so it waits for the last fold.
  AccountTotals take_totals(Range times) override {
    AccountTotals totals{.by_member = std::exchange(member_measures_, {})};
    for (const SymbolRows& part : whole_.parts)
      totals.contributions[part.symbol] = portfolios_[0].account().take_contribution(part.symbol);
    if (test_->is_last() && times != test_->seen)
      totals.drivers = explain_weights(newest_weights_, *test_, threads_);
    newest_weights_.clear();
    return totals;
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
  std::vector<Portfolio> portfolios_;    ///< The first is the model's, with its scenarios.
  std::vector<Scenario> roles_{kModel};  ///< The scenario that each portfolio trades.
  std::unique_ptr<CrossSections> sections_;
  const FoldTest* test_ = nullptr;
  // Both are of the times since the totals were last taken.
  std::vector<RunningMeasures> member_measures_;
  std::vector<Portfolio::Target> newest_weights_;
};

}  // namespace

std::unique_ptr<Accounts> open_one_account(const MarketData& first, const Window& whole,
                                           int threads) {
  return std::make_unique<OneAccount>(first, whole, threads);
}

SharedArray<double> signals_of_book(const CrossSections& sections,
                                    std::span<const Decisions> members) {
  const MarketSettings& market = sections.market_data().settings;
  if (!market.portfolio.kind().allocates()) return mean_signals(members);
  std::vector<double> mean(members[0].signals.size(), NAN);
  for (std::int64_t time_index = 0; time_index < sections.timeline().size(); ++time_index) {
    std::vector<std::int32_t> rows;
    for (const Timeline::Entry entry : sections.timeline().at(time_index)) {
      if (std::isnan(members[0].signals[entry.row])) continue;
      mean[entry.row] = 0;
      if (sections.is_eligible(entry)) rows.push_back(entry.row);
    }
    std::vector<double> scores(rows.size());
    for (const Decisions& member : members) {
      std::ranges::transform(rows, scores.begin(), [&](int row) { return member.signals[row]; });
      standardise_scores(scores, market.net_exposure().has_value());
      for (std::size_t i = 0; i < rows.size(); ++i)
        mean[rows[i]] +=
            member.rule.calibration.confidence * scores[i] / static_cast<double>(members.size());
    }
  }
  return mean;
}

std::vector<double> comparison_returns(const CrossSections& sections, int threads) {
  Simulation simulation(sections.market_data(), {}, threads);
  Portfolio comparison(simulation, sections.market_data().terms);
  comparison.follow(Rebalancer::of_comparison(sections));
  std::vector<double> returns;
  while (simulation.advance())
    std::ranges::transform(comparison.advance().results[0], std::back_inserter(returns),
                           [](const BarResult& bar) { return bar.excess_growth() - 1; });
  return returns;
}

}  // namespace lockstep
