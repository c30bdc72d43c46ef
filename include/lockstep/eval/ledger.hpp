#pragma once

#include <array>
#include <map>
#include <optional>

#include "lockstep/eval/accounting.hpp"
#include "lockstep/eval/book.hpp"
#include "lockstep/eval/bootstrap.hpp"
#include "lockstep/eval/forecast.hpp"
#include "lockstep/eval/portfolio_record.hpp"

namespace lockstep {

/// An account beside buy-and-hold on the same bars.
struct Comparison {
  RunningMeasures own;
  RunningMeasures held;
  Growths growths;  ///< Less the return of cash.
  /// By bar, where there are any: the gains of both that came of suspected splits.
  std::map<std::size_t, std::array<double, 2>> split_gains;
  std::int64_t bars_long = 0;  ///< With a quarter of the equity or more, net of shorts.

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

/// Hears of a fold's bars as they go by.
class LedgerListener {
 public:
  virtual ~LedgerListener() = default;
  /// Whether to work out the outcomes for it, where nothing else needs them.
  [[nodiscard]] virtual bool wants_forecasts() const = 0;
  /// Before the fold's blocks, where its members have signals. These are their mean.
  virtual void on_forecast(int fold, std::optional<Range> seen, const ForwardReturns& returns,
                           std::span<const double> signals) = 0;
  virtual void on_block(int fold, std::optional<Range> seen, const AccountsBlock& block) = 0;
};

/// What some models did on held-out bars. The bars stream through it: it keeps sums, outlines, and
/// the returns that the bootstrap needs. Bars that a model has seen count in `trained_on` and the
/// curves alone.
class Ledger {
 public:
  struct Fold {
    std::int64_t first_time = 0;
    std::int64_t bars = 0;
    double bars_per_year = 0;

    int horizon = 1;
    Information information;  ///< Without its times.
  };
  struct SymbolRecord {
    Comparison comparison;
    Range span;  ///< Among the bars of the whole: from its first to its last.
  };
  /// Trades a fold, and records it. Folds come in the order of time. The listener may be null.
  void add_fold(
      const FoldTest& test, LedgerListener* listener, int threads,
      const Heartbeat& heartbeat = [] {});
  /// Records a fold that the caller has traded. `alone`, unless null, gets its bars too. Of the
  /// test's members it needs only the mean of their signals.
  void record_fold(const FoldTest& test, FoldResults& results, Comparison* alone,
                   LedgerListener* listener, int threads, const Heartbeat& heartbeat);
  [[nodiscard]] double bars_per_year() const;
  /// The Sharpe ratio under other terms. It is NaN where they were not traded, and so fails any
  /// test.
  [[nodiscard]] double sharpe_under(Scenario scenario) const;

  std::vector<Fold> folds;
  MarketSettings market;  ///< Of the latest fold.
  std::int64_t last_time = 0;
  Range period;  ///< The times of `whole`.
  Comparison whole;
  std::array<RunningMeasures, kScenarios> scenarios;  ///< From kZeroCosts on.
  // Of the model's bars.
  RunningMean reversal;
  RunningMean contrarian;
  RunningMean carried;
  Comparison trained_on;
  std::map<int, SymbolRecord> by_symbol;  ///< Of separate accounts, where there are several.
  /// The model's log return and buy-and-hold's, by `month_of`. Empty without /time.
  std::map<int, std::array<double, 2>> by_month;
  AccountTotals totals;
  std::optional<PortfolioRecord> portfolio;
  BookSummary book;
  /// Of signals on several symbols, and of a generated market's expected returns.
  std::optional<Information> information;
  std::optional<Information> true_information;

  std::array<EquityCurves, 2> curves;  ///< The model's, and buy-and-hold's.
  std::vector<EquityCurves> member_curves;
  Outline exposure;

 private:
  void add_forecast(const FoldTest& test, const CrossSections* sections, LedgerListener* listener,
                    int threads);
  void add_curves(const AccountsBlock& block);
  void add_symbols(const AccountsBlock& block, int threads);
  void add_whole(const FoldTest& test, Comparison* alone, const AccountsBlock& block, int threads);
  void add_months(const Calendar& calendar, const AccountsBlock& block);

  FoldTrader trader_;
};

}  // namespace lockstep
