// One window's decisions, traded beside buy-and-hold and on other terms, a block of time at a time.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>

#include "lockstep/eval/decisions.hpp"
#include "lockstep/eval/portfolio.hpp"

namespace lockstep {

/// What a result is shown beside. The four after buy-and-hold repeat the model's own orders, or
/// for one account its weights.
enum Variant : int {
  kModel,
  kBuyAndHold,
  kZeroCosts,
  kDoubleCosts,
  kOneBarLate,
  kMarketOrders,
  kReference,
  kVariants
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
  std::array<std::vector<BarResult>, kVariants> whole;
  std::vector<std::vector<BarResult>> by_member;  ///< Where there are several, each by itself.
  std::vector<Deal> deals;                        ///< A deal's book is its member.
  std::vector<Symbol> by_symbol;  ///< Of separate accounts, where there are several.
  // Of one account.
  std::vector<PortfolioAccount::Sides> sides;
  std::vector<Portfolio::Target> targets;
  std::int64_t rebalances = 0;
};

/// In separate accounts, the members share each symbol's money. One account trades the mean of
/// their signals.
class Accounts {
 public:
  /// It refers to its arguments. One account needs the venue's `sections`.
  Accounts(const Venue& venue, std::span<const Decisions> members, const CrossSections* sections,
           int threads);

  /// None once the window has ended.
  std::optional<AccountsBlock> advance();
  /// Null for separate accounts.
  [[nodiscard]] const PortfolioAccount* portfolio() const {
    return portfolios_.empty() ? nullptr : &portfolios_[0].account();
  }
  /// A generated market's expected returns, by position; otherwise empty.
  [[nodiscard]] const SharedArray<double>& truth() const { return truth_.signals; }

 private:
  std::vector<Book> open_books();
  void open_groups();
  void open_portfolios(const CrossSections& sections);
  void trade_benchmark();
  [[nodiscard]] Range books_of(int variant) const;
  void add_separate(AccountsBlock& block);
  void add_portfolios(AccountsBlock& block);
  void add_benchmark(AccountsBlock& block);

  const Venue& venue_;
  std::span<const Decisions> members_;
  int threads_;
  Decisions truth_;
  Simulation simulation_;
  /// The wholes by variant, and then by member. One account has buy-and-hold's alone.
  std::vector<Simulation::Group> wholes_;
  std::vector<std::array<Simulation::Group, 2>> by_part_;
  /// The model's with its variants, then any reference, and then by member.
  std::vector<Portfolio> portfolios_;
  std::deque<std::pair<std::int64_t, BarResult>> benchmark_;  ///< Its times that are still to come.
  double benchmark_exposure_ = 0;
};

}  // namespace lockstep
