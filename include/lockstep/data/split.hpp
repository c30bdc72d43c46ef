#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lockstep/cluster/world.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/window.hpp"

namespace lockstep {

inline constexpr int kMaxFolds = 1000;

struct Split {
  Window training;
  Window validation;
  Window test;         ///< The out-of-sample window. It has no bars where no test was asked for.
  Window before_test;  ///< Training and validation together, with the gap between them.
};

struct SplitSettings {
  double validation_fraction = 0.2;
  double test_fraction = 0.2;  ///< The share of the bars in the tests of all folds together.
  std::optional<double> bars_per_year;
  int folds = 0;  ///< Walk-forward folds; 0 for a single split.
  std::string window = "expanding";
  int purge = 10;  ///< Bars between the windows of a fold.
  bool purges_without_folds = false;
  /// Where the tests begin, in place of the test fraction: a time, or without /time a row.
  std::optional<std::int64_t> test_start;
  int retrain_every = 0;     ///< The bars in each fold's test, in place of the number of folds.
  bool counts_dates = true;  ///< Daily bars of one date are one bar, and not one for each stamp.

  [[nodiscard]] bool walks_forward() const { return folds > 0 || retrain_every > 0; }
  [[nodiscard]] bool has_test() const { return test_fraction > 0 || test_start; }
};

/// What a learner asks of its windows: the fewest bars that it can do with.
struct MinimumBars {
  std::int64_t training = 2;
  std::int64_t validation = 2;
  /// The learner trades, so a fold's test begins with the decision on the bar before it, and the
  /// tests join up.
  bool trades = true;
  Clock clock = Clock::kBySymbol;
};

/// Cuts by time, or each symbol by row where there are no times. Only the root reads the times.
std::vector<Split> split_dataset(const World& world, const Dataset& data,
                                 const SplitSettings& settings, MinimumBars minimum = {});

/// Refuses a data set whose bars per year are neither known nor given, since trading needs them.
void check_year_is_known(const Dataset& data, std::optional<double> bars_per_year);

/// The bars per year over the whole data set; 0 where that is not known.
double bars_per_year_of(const Dataset& data);

/// Each symbol's rows in a period of aligned times, less the first `warmup` of the symbol. With
/// `leads_in` it begins with the decision on the bar before the period, as a fold's test does.
Window window_of(const Dataset& data, Range period, std::optional<double> bars_per_year,
                 std::int64_t warmup, Clock clock, bool leads_in = false);

/// Makes the symbol of that name the window's benchmark, unless the name is empty. `is_scored` asks
/// that it have bars there.
void set_benchmark_apart(Window& window, const Dataset& data, const std::string& name,
                         bool is_scored);

/// The aligned times at which any symbol has a bar, in order.
SharedArray<std::int64_t> distinct_times(const Dataset& data);

/// The tests of all the folds, as one window.
Window whole_test(std::span<const Split> splits);

}  // namespace lockstep
