// Decisions, fold after fold, traded beside buy-and-hold and on other terms, a block of time at a
// time.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "lockstep/eval/decisions.hpp"
#include "lockstep/eval/portfolio.hpp"

namespace lockstep {

/// The model's result, and the results that it is shown beside. The four after buy-and-hold repeat
/// the model's own orders, or for one account its weights.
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
    std::vector<int> places;  ///< The index of each result's time among the block's times.
    /// At each time: the model's result, and buy-and-hold's.
    std::vector<std::array<BarResult, 2>> results;
  };

  std::span<const std::int64_t> times;
  /// The results of all symbols together, by scenario. Only an agent has other orders than market
  /// orders, and only a generated market a reference.
  std::array<std::vector<BarResult>, kScenarios> whole;
  /// Each member's own results, where there are several members.
  std::vector<std::vector<BarResult>> by_member;
  std::vector<Deal> deals;  ///< The trades. A deal's `book` is the index of its member.
  /// The results of each listed symbol's separate account, where there are several.
  std::vector<Symbol> by_symbol;
  // Only one account for all symbols fills the rest.
  std::vector<PortfolioAccount::Sides> sides;
  std::vector<BarRisk> risks;
  std::vector<Portfolio::Target> targets;
  RebalanceTally rebalances;
};

/// Sums over whole windows, of which each kind of account keeps its own.
struct AccountTotals {
  /// Separate accounts' orders by action, and last the bars with no order.
  std::array<std::int64_t, kActions + 1> orders{};
  std::map<int, PortfolioAccount::Contribution> contributions;  ///< One account's, by symbol.
};

/// One fold's models at work.
struct FoldTest {
  const MarketData& market_data;
  const Window& whole;  ///< The window of all the folds together.
  std::span<const Decisions> members;
  int horizon = 1;  ///< The bars over which a signal's outcome is taken.
  /// The models' in-sample period, where it may overlap the window.
  std::optional<Range> seen = {};
  /// Only the model's own account is traded, and a ledger keeps nothing but its measures.
  bool is_brief = false;
  std::span<const Snapshot> models = {};  ///< The forecasters that gave the signals, if any.
};

/// A test's accounts. `Accounting::open` makes them.
class Accounts {
 public:
  virtual ~Accounts() = default;

  /// Trades by the test's decisions from now on, to the end of its window. What `test` refers to
  /// must last until then.
  virtual void begin_fold(const FoldTest& test) = 0;
  /// Trades the next block of the fold's times that lie before `end`, if there are any.
  virtual std::optional<AccountsBlock> advance(std::int64_t end) = 0;
  /// Adds the totals of these times, which are all that were traded since the last call.
  virtual void take_totals(Range times, AccountTotals& totals) = 0;
  /// The fold's rows by time, where trading needs them; otherwise null.
  [[nodiscard]] virtual const CrossSections* sections() const { return nullptr; }
};

/// A generated market's expected returns by row, where they can be traded; otherwise empty.
SharedArray<double> read_truth(const MarketData& market_data);

/// The --benchmark symbol, bought and held through a window.
class BenchmarkHolding {
 public:
  explicit BenchmarkHolding(const MarketData& market_data);

  /// The benchmark's results at the model's next times. Its own bars between two of those times
  /// count at the later one.
  std::vector<BarResult> results_at(std::span<const std::int64_t> times);

 private:
  /// The results that are still to come, with their times.
  std::deque<std::pair<std::int64_t, BarResult>> results_;
  double exposure_ = 0;
};

}  // namespace lockstep
