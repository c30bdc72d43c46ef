#pragma once

#include <array>
#include <map>
#include <optional>

#include "lockstep/eval/bootstrap.hpp"
#include "lockstep/eval/outline.hpp"
#include "lockstep/eval/simulation.hpp"

namespace lockstep {

/// What a result is shown beside. The three after buy-and-hold repeat the model's own orders.
enum Variant : int {
  kModel,
  kBuyAndHold,
  kZeroCosts,
  kDoubleCosts,
  kOneBarLate,
  kReference,
  kVariants
};

/// An account beside buy-and-hold on the same bars.
struct Comparison {
  RunningMeasures own;
  RunningMeasures held;
  Growths growths;

  void add(const BarResult& bar, const BarResult& holding);
};

/// An account's way through time, for a chart. Its equity is a natural logarithm.
struct EquityCurves {
  Outline equity;
  Outline drawdown;
  double log_equity = 0;
  double peak = 0;

  void add(std::int64_t time, double growth);
};

/// Some consecutive times of one fold, in full.
struct LedgerBlock {
  struct Symbol {
    int symbol = 0;
    std::vector<std::int64_t> times;
    std::vector<std::array<BarResult, 2>> results;  ///< The model's, and buy-and-hold's.
  };

  int fold = 0;
  std::optional<Range> seen;
  std::span<const std::int64_t> times;
  std::array<std::vector<BarResult>, kVariants> whole;
  std::vector<Symbol> by_symbol;  ///< Where the data set has several.
  std::vector<Deal> deals;        ///< A deal's book is its member.
};

/// What some models did on held-out bars. Each member of an ensemble trades an equal part of a
/// symbol's account, so the account holds their average position. The bars stream through it: it
/// keeps sums, outlines, and the returns that the bootstrap needs.
class Ledger {
 public:
  static constexpr std::size_t kMostMemberCurves = 30;

  struct Fold {
    std::int64_t first_time = 0;
    std::int64_t bars = 0;
    double bars_per_year = 0;
  };
  struct SymbolRecord {
    Comparison comparison;
    Range span;  ///< Among the bars of the whole: from its first to its last.
  };
  /// One fold's models at work.
  struct Test {
    const Venue& venue;
    std::span<const std::vector<OrderCode>> orders;  ///< By member, from `decide`.
    std::optional<Range> seen =
        {};                       ///< The period that they were trained on, where it may overlap.
    Comparison* alone = nullptr;  ///< It gets this fold's bars too.
  };
  using OnBlock = std::function<void(const LedgerBlock&)>;

  /// Folds come in the order of time.
  void add_fold(const Test& test, const OnBlock& on_block, int threads);
  [[nodiscard]] double bars_per_year() const;

  std::vector<Fold> folds;
  std::int64_t last_time = 0;
  Comparison whole;
  std::array<RunningMeasures, kVariants>
      variants;  ///< From kZeroCosts on. Only a generated market has a reference.
  std::array<Comparison, 2> by_seen;       ///< The unseen bars and the others, where a test tells.
  std::map<int, SymbolRecord> by_symbol;   ///< Where the data set has several.
  std::vector<RunningMeasures> by_member;  ///< Where there are several.
  std::array<std::int64_t, kActions + 1> orders{};  ///< By action, and last those that stay.

  std::array<EquityCurves, 2> curves;  ///< The model's, and buy-and-hold's.
  std::vector<EquityCurves> member_curves;
  Outline exposure;

 private:
  void add_symbols(const Simulation& simulation, const Test& test, LedgerBlock& block, int threads);
  void add_whole(const Simulation& simulation, const Test& test, const LedgerBlock& block,
                 int threads);
};

}  // namespace lockstep
