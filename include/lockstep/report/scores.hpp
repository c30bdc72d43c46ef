// A ledger's measures, as JSON.
#pragma once

#include "lockstep/eval/ledger.hpp"
#include "lockstep/features/leaks.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// What an account has to beat.
enum class Benchmark { kHolding, kCash };

inline Benchmark benchmark_of(const Ledger& ledger) {
  return ledger.is_against_cash() ? Benchmark::kCash : Benchmark::kHolding;
}

/// Under "test" and "buy_and_hold".
Json score_pair(const Comparison& pair, double bars_per_year, Benchmark benchmark, int threads);

/// IC and rank IC, and each over its deviation.
Json score_information(const Information& information);

/// The whole with its variants, doubts and verdict, and each symbol and seed.
Json score_ledger(const Ledger& ledger, const Dataset& data, const LeakCheck& leaks,
                  std::int64_t first_seed, int threads);

/// The mean, deviation, least and most of each figure in the seeds' "test".
Json spread_over(const Json& seeds);

/// Its first and last time; null without /time.
Json period_json(Range period, const Dataset& data);

}  // namespace lockstep
