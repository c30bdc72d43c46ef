#include "lockstep/eval/separate_accounts.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/holdout.hpp"
#include "lockstep/eval/thresholds.hpp"

namespace lockstep {
namespace {

Book at_market(Book book) {
  book.order = [own = std::move(book.order)](std::int64_t position, std::int64_t bar,
                                             const Account<double>& account) {
    Order order = own(position, bar, account);
    order.type = OrderType::kMarket;
    return order;
  };
  return book;
}

/// A generated market's expected returns, under the best rule in hindsight.
Decisions reference_for(const MarketData& market_data, int threads) {
  const SharedArray<double> truth = read_truth(market_data);
  return {{},
          truth,
          truth.empty() ? SignalRule() : choose_rule(market_data, truth, {}, true, threads).rule};
}

/// The accounts of one fold, which begin with cash and end with it.
class FoldAccounts {
 public:
  FoldAccounts(const MarketData& market_data, std::span<const Decisions> members, bool is_brief,
               int threads)
      : market_data_(market_data),
        threads_(threads),
        members_(members),
        is_brief_(is_brief),
        reference_(reference_for(market_data, threads)),
        simulation_(market_data, open_books(), threads) {
    for (int scenario = 0; scenario < kScenarios; ++scenario)
      wholes_.push_back(simulation_.whole(books_of(scenario)));
    if (is_brief) return;
    if (!market_data.settings.benchmark.empty()) benchmark_.emplace(market_data);
    for (std::int64_t member = 0; member < std::ssize(members_) && members_.size() > 1; ++member)
      wholes_.push_back(simulation_.whole({member, member + 1}));
    for (std::int64_t i = 0;
         i < std::ssize(market_data.parts) && market_data.data.symbols().size() > 1; ++i) {
      by_symbol_.push_back(
          {Simulation::one_part(books_of(kModel)), Simulation::one_part(books_of(kBuyAndHold))});
    }
  }

  std::optional<AccountsBlock> advance(std::int64_t end) {
    if (!simulation_.advance(end)) return std::nullopt;
    AccountsBlock block{simulation_.times()};
    std::vector<std::vector<BarResult>> by_member(wholes_.size() - kScenarios);
    parallel_items(threads_, std::ssize(wholes_), [&](std::int64_t i) {
      if (wholes_[i].books.empty()) return;
      (i < kScenarios ? block.whole.at(i) : by_member[i - kScenarios]) =
          simulation_.results(wholes_[i]);
    });
    if (benchmark_) block.whole[kBuyAndHold] = benchmark_->results_at(block.times);
    measure_members(by_member, block, member_measures_, threads_);
    block.deals = simulation_.deals();
    block.by_symbol.resize(by_symbol_.empty() ? 0 : simulation_.listed().size());
    parallel_items(threads_, std::ssize(block.by_symbol), [&](std::int64_t place) {
      const int i = simulation_.listed()[place];
      AccountsBlock::Symbol own{market_data_.parts[i].symbol};
      for (int time_index = 0; time_index < std::ssize(block.times); ++time_index) {
        if (!simulation_.has_bar(i, time_index)) continue;
        own.places.push_back(time_index);
        own.results.push_back({simulation_.result(by_symbol_[i][0], i, time_index),
                               simulation_.result(by_symbol_[i][1], i, time_index)});
      }
      block.by_symbol[place] = std::move(own);
    });
    return block;
  }

  AccountTotals take_totals(Range times) {
    AccountTotals totals{.by_member = std::exchange(member_measures_, {})};
    for (std::size_t i = 0; const SymbolRows& part : market_data_.parts) {
      const SharedArray<std::int64_t> own =
          market_data_.times(part, {part.rows.begin + 1, part.rows.end});
      const std::int64_t first = market_data_.starts[i++];
      for (const Decisions& member : members_) {
        for (std::int64_t bar = 0; bar < std::ssize(own); ++bar) {
          if (times.contains(own[bar])) ++totals.orders.at(action_of(member.order(first + bar)));
        }
      }
    }
    return totals;
  }

 private:
  /// The books lie scenario after scenario. One that repeats the model's orders has a book for each
  /// member.
  [[nodiscard]] Range books_of(int scenario) const {
    const auto count = [&](int one) -> std::int64_t {
      if (is_brief_ && one != kModel) return 0;
      if (one == kReference) return reference_.empty() ? 0 : 1;
      if (one == kMarketOrders &&
          (members_[0].orders.empty() || !market_data_.terms.rules.has_limit_orders()))
        return 0;
      return one == kBuyAndHold ? 1 : std::ssize(members_);
    };
    std::int64_t first = 0;
    for (int before = 0; before < scenario; ++before) first += count(before);
    return {first, first + count(scenario)};
  }

  std::vector<Book> open_books() {
    const Terms& terms = market_data_.terms;
    std::vector<Book> books;
    const auto add_members = [&](double costs, int delay) {
      for (const Decisions& member : members_)
        books.push_back(following(member, terms.at_costs(costs), delay));
    };
    add_members(1, 0);
    if (is_brief_) return books;
    for (Book& book : books) book.keeps_trades = true;
    books.push_back(buy_and_hold(terms));
    add_members(0, 0);
    add_members(2, 0);
    add_members(1, 1);
    for (const Decisions& member : members_.first(books_of(kMarketOrders).size()))
      books.push_back(at_market(following(member, terms)));
    if (!reference_.empty()) books.push_back(following(reference_, terms));
    return books;
  }

  const MarketData& market_data_;
  int threads_;
  std::span<const Decisions> members_;
  bool is_brief_;
  Decisions reference_;
  std::optional<BenchmarkHolding> benchmark_;
  Simulation simulation_;
  std::vector<Simulation::Group> wholes_;  ///< By scenario, and then by member.
  std::vector<RunningMeasures> member_measures_;
  /// Each symbol's accounts: the model's, and buy-and-hold's.
  std::vector<std::array<Simulation::Group, 2>> by_symbol_;
};

class SeparateAccounts final : public Accounts {
 public:
  explicit SeparateAccounts(int threads) : threads_(threads) {}

  void begin_fold(const FoldTest& test) override {
    fold_.reset();
    fold_ = std::make_unique<FoldAccounts>(test.market_data, test.members, test.is_brief, threads_);
  }
  std::optional<AccountsBlock> advance(std::int64_t end) override { return fold_->advance(end); }
  AccountTotals take_totals(Range times) override { return fold_->take_totals(times); }

 private:
  int threads_;
  std::unique_ptr<FoldAccounts> fold_;
};

}  // namespace

std::unique_ptr<Accounts> open_separate_accounts(const MarketData& /*first*/,
                                                 const Window& /*whole*/, int threads) {
  return std::make_unique<SeparateAccounts>(threads);
}

std::vector<Validated> validate_separate_accounts(const MarketData& market_data,
                                                  const SharedArray<double>& signals,
                                                  std::span<const TradingSettings> variants,
                                                  int threads) {
  std::vector<Validated> results;
  for (const TradingSettings& variant : variants) {
    const BestRule best =
        choose_rule(MarketData(market_data.data, market_data.window, variant.market), signals,
                    variant.signal, false, threads);
    results.push_back({score_of(best.measures), best.rule});
  }
  return results;
}

}  // namespace lockstep
