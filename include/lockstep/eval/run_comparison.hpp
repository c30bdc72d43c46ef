// Runs side by side, and whether the best of them is luck.
#pragma once

#include "lockstep/core/text.hpp"
#include "lockstep/eval/evaluation.hpp"

namespace lockstep {

/// What a finished run, or a backtest's folder, says of its out-of-sample bars.
struct RunReturns {
  std::string path;
  std::string algo = {};
  Evaluation evaluation = {};
  SettingValues settings = {};  ///< The run's settings, with the values that took effect.
  /// A hash of what each file held, by the name of its setting. Runs of earlier releases have none.
  SettingValues contents = {};
  std::vector<std::int64_t> times = {};
  std::vector<double> own = {};   ///< The return of each bar.
  std::vector<double> held = {};  ///< Buy-and-hold's return in each bar.
  std::vector<double> cash = {};  ///< The return of cash in each bar.

  [[nodiscard]] bool has_time() const { return !evaluation.period.empty(); }
};

struct RunComparison {
  struct Run {
    RunReturns returns;  ///< The run's returns on the bars that all the runs share.
    Metrics measures;
    /// The settings in which the runs differ. One that this run's learner lacks has no value.
    std::map<std::string, std::optional<std::string>> settings;
  };

  std::vector<Run> runs;
  std::size_t best = 0;
  int trials = 0;
  double bars_per_year = 0;
  Period period;
  /// The yearly Sharpe ratio to expect of the best of `trials` runs with no edge.
  double expected_best_sharpe = 0;
  double deflated_sharpe = 0;
  /// The probability of backtest overfitting. None with one run, or too few bars.
  std::optional<double> overfitting_probability;
  bool skill = false;
  std::string sentence;
};

/// Compares runs on the bars that all have, where daily bars of one date are the same bar. `trials`
/// counts every run that was tried, where the user says so.
RunComparison compare_returns_of(std::vector<RunReturns> runs, std::optional<int> trials,
                                 int threads);

}  // namespace lockstep
