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

inline constexpr std::size_t kMostMembersCharted = 30;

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
  /// Where there are several members: the own growths of the first few, for a chart.
  std::vector<std::vector<double>> member_growths;
  std::vector<Deal> deals;  ///< The trades. A deal's `book` is the index of its member.
  /// The results of each listed symbol's separate account, where there are several.
  std::vector<Symbol> by_symbol;
  // Only one account for all symbols fills the rest.
  std::vector<PortfolioAccount::Sides> sides;
  std::vector<BarRisk> risks;
  std::vector<Portfolio::Target> targets;
  RebalanceTally rebalances;
};

/// What one feature contributes to the signal of a symbol that is held.
struct Driver {
  int symbol = 0;
  int feature = 0;
  double contribution = 0;
};

/// Sums over some times, of which each kind of account keeps its own.
struct AccountTotals {
  /// Adds the totals of the times that follow.
  void append(const AccountTotals& later);

  /// Separate accounts' orders by action, and last the bars with no order.
  std::array<std::int64_t, kActions + 1> orders{};
  std::map<int, PortfolioAccount::Contribution> contributions;  ///< One account's, by symbol.
  /// What moves the signals of one account's largest weights, at its last fold's newest rebalance.
  std::vector<Driver> drivers;
  std::vector<RunningMeasures> by_member;  ///< Each member's own, where there are several.
};

/// Adds each member's own `results` in a block to its measures, and gives the block its
/// `member_growths`. The block must have buy-and-hold's results.
void measure_members(std::span<const std::vector<BarResult>> results, AccountsBlock& block,
                     std::vector<RunningMeasures>& measures, int threads);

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

  [[nodiscard]] bool is_last() const { return market_data.window.period.end >= whole.period.end; }
};

/// The results of one fold's accounts, in the order of time.
class FoldResults {
 public:
  virtual ~FoldResults() = default;

  /// The next block of the fold's times that lie before `end`, if there are any.
  virtual std::optional<AccountsBlock> advance(std::int64_t end) = 0;
  /// The totals of these times, which are all that have gone by since the last call.
  virtual AccountTotals take_totals(Range times) = 0;
  /// The fold's rows by time, where they are at hand; otherwise null.
  [[nodiscard]] virtual const CrossSections* sections() const { return nullptr; }
};

/// A test's accounts, which trade each block as it is asked for. `Accounting::open` makes them.
class Accounts : public FoldResults {
 public:
  /// Trades by the test's decisions from now on, to the end of its window. `test` and what it
  /// refers to must last until then.
  virtual void begin_fold(const FoldTest& test) = 0;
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
