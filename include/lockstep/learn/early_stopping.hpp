#pragma once

#include <numeric>
#include <vector>

namespace lockstep {

struct EarlyStoppingSettings {
  int rounds = 0;  ///< Iterations without a better score, after which training stops; 0 for never.
  int window = 1;  ///< Validations whose mean is an iteration's score.
};

/// Chooses the iteration whose model is kept. One validation's score is noisy, so it goes by the
/// mean of a window of them, and chooses none before the first whole window ends.
struct BestIteration {
  int iteration = 0;  ///< The best iteration so far; 0 before the first validation.
  double merit = 0;   ///< The mean score of the window that ended at the best iteration.
  std::vector<double> recent = {};

  /// Returns whether this iteration is now the best. A higher score is better.
  bool add(int number, double score, int window) {
    const bool is_filling = iteration == 0 || (window > 1 && std::ssize(recent) < window);
    if (std::ssize(recent) == window) recent.erase(recent.begin());
    recent.push_back(score);
    const double mean =
        std::accumulate(recent.begin(), recent.end(), 0.0) / static_cast<double>(recent.size());
    if (!is_filling && !(mean > merit)) return false;
    iteration = number;
    merit = mean;
    return true;
  }

  [[nodiscard]] bool has_stalled(int done, int rounds) const {
    return rounds > 0 && iteration > 0 && done - iteration >= rounds;
  }
};

}  // namespace lockstep
