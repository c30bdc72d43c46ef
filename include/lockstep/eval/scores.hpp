// From the sums of a ledger to the measures that are reported.
#pragma once

#include "lockstep/core/metrics.hpp"
#include "lockstep/eval/ledger.hpp"

namespace lockstep {

/// What an account has to beat.
enum class Benchmark { kHolding, kCash };

/// An account has to beat holding where its mean net exposure is half the gross or more.
inline Benchmark benchmark_of(const Measures& measures) {
  return 2 * measures.net_exposure >= measures.gross_exposure ? Benchmark::kHolding
                                                              : Benchmark::kCash;
}

/// The measures of a test, under the names that summary.json has. Either may be empty.
struct TestResult {
  Metrics test;
  Metrics buy_and_hold;
};

/// An account beside buy-and-hold on the same bars, with the intervals of the bootstrap.
struct AccountScores {
  AccountScores() = default;
  AccountScores(const Comparison& pair, double bars_per_year, bool is_one_account, int threads);

  [[nodiscard]] TestResult result() const;

  /// What the excess return is measured against. For separate accounts it is always buy-and-hold.
  Benchmark benchmark = Benchmark::kHolding;
  Measures own;
  Measures held;
  SharpeIntervals intervals;
  double alpha = 0;          ///< The yearly return less beta times that of buy-and-hold.
  double long_share = 0;     ///< The share of the bars in which the account was long.
  double excess_return = 0;  ///< The yearly mean return over the benchmark's.
  double information_ratio = 0;
};

Metrics metrics_of(const Measures& measures);
/// The information coefficient and the rank IC, and each over its deviation.
Metrics metrics_of(const Information& information);

}  // namespace lockstep
