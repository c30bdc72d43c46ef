#pragma once

#include <map>

#include "lockstep/eval/verdict.hpp"

namespace lockstep {

/// The first and last time of some bars, as text. Both are empty where the data has no /time.
struct Period {
  std::string first_time;
  std::string last_time;

  static Period of(Range times, const Dataset& data);
  [[nodiscard]] bool empty() const { return first_time.empty(); }
};

/// All that is reported of a test: its measures, their breakdowns, the doubts and the verdict.
struct Evaluation {
  struct Seed {
    std::int64_t seed = 0;
    Metrics test;
  };
  struct Symbol {
    std::string symbol;
    TestResult result;
  };
  /// The returns of one calendar year or month.
  struct CalendarReturn {
    int year = 0;
    int month = 0;  ///< From 1; 0 for a whole year.
    double own = 0;
    double buy_and_hold = 0;
  };
  struct Contribution {
    std::string symbol;
    PortfolioAccount::Contribution sums;
  };

  /// Scores a whole ledger. The seeds are numbered from `first_seed`.
  static Evaluation of(const Ledger& ledger, const Dataset& data, LeakCheck leaks,
                       std::int64_t first_seed, int threads);
  /// For each measure of the seeds' tests: its mean, deviation, least and most over them.
  [[nodiscard]] std::vector<std::pair<std::string, Metrics>> seed_spread() const;

  TestResult result;
  Period period;
  std::array<Metrics, kScenarios>
      scenarios;       ///< From kZeroCosts on; empty where one was not traded.
  Metrics unseen;      ///< The test's measures again, where a backtest also has in-sample bars.
  Metrics trained_on;  ///< Of a backtest's in-sample bars.
  LeakCheck leaks;
  std::vector<Doubt> doubts;
  std::optional<Luck> luck;
  std::optional<Verdict> verdict;  ///< None where no test was traded.
  AccountScores judged;            ///< What the verdict rests on. It is not stored.

  std::vector<double> rank_ic_by_horizon;  ///< At each of `Information::kHorizons`.
  std::vector<double> quantile_returns;
  Metrics attribution;  ///< Of one account: the parts of its total return.
  BookSummary book;
  std::vector<Seed> by_seed;
  std::vector<Symbol> by_symbol;
  std::vector<CalendarReturn> by_year;
  std::vector<CalendarReturn> by_month;
  std::vector<Contribution> contributions;  ///< Of one account, the largest gain first.
  /// Separate accounts' orders by action, and last the bars with no order.
  std::vector<std::int64_t> orders;
};

}  // namespace lockstep
