// One window's decisions, traded beside buy-and-hold and on other terms, a block of time at a time.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "lockstep/eval/decisions.hpp"
#include "lockstep/eval/portfolio.hpp"

namespace lockstep {

/// What a result is shown beside. The four after buy-and-hold repeat the model's own orders, or
/// for one account its weights.
enum Scenario : int {
  kModel,
  kBuyAndHold,
  kZeroCosts,
  kDoubleCosts,
  kOneBarLate,
  kMarketOrders,
  kReference,
  kScenarios
};

/// Some consecutive times of one window, in full.
struct AccountsBlock {
  struct Symbol {
    int symbol = 0;
    std::vector<int> places;                        ///< Among the block's times.
    std::vector<std::array<BarResult, 2>> results;  ///< The model's, and buy-and-hold's.
  };

  std::span<const std::int64_t> times;
  /// Only an agent has other orders than market orders, and only a generated market a reference.
  std::array<std::vector<BarResult>, kScenarios> whole;
  std::vector<std::vector<BarResult>> by_member;  ///< Where there are several, each by itself.
  std::vector<Deal> deals;                        ///< A deal's book is its member.
  std::vector<Symbol> by_symbol;  ///< Of separate accounts, where there are several.
  // Of one account.
  std::vector<PortfolioAccount::Sides> sides;
  std::vector<Portfolio::Target> targets;
  std::int64_t rebalances = 0;
};

/// Sums over whole windows, of which each kind of account keeps its own.
struct AccountTotals {
  /// Separate accounts' orders by action, and last the bars with no order.
  std::array<std::int64_t, kActions + 1> orders{};
  std::map<int, PortfolioAccount::Contribution> contributions;  ///< One account's, by symbol.
};

/// Some members' decisions on their way through one window. `Accounting::open` makes it.
class Accounts {
 public:
  virtual ~Accounts() = default;

  /// Trades the next block of time. There is none once the window has ended.
  std::optional<AccountsBlock> advance();
  /// Adds the window's totals, once it has ended.
  virtual void add_to(AccountTotals& totals) const = 0;
  /// The window's rows by time, where trading needs them; otherwise null.
  [[nodiscard]] virtual const CrossSections* sections() const { return nullptr; }
  /// A generated market's expected returns by row, where they are traded; otherwise empty.
  [[nodiscard]] const SharedArray<double>& truth() const { return truth_; }

 protected:
  /// `market_data` must outlive it.
  Accounts(const MarketData& market_data, int threads);

  const MarketData& market_data_;
  int threads_;

 private:
  virtual std::optional<AccountsBlock> trade_block() = 0;
  void trade_benchmark();
  void add_benchmark(AccountsBlock& block);

  SharedArray<double> truth_;
  /// The --benchmark symbol's results, at the times that are still to come.
  std::deque<std::pair<std::int64_t, BarResult>> benchmark_;
  double benchmark_exposure_ = 0;
};

}  // namespace lockstep
