#pragma once

#include <vector>

#include "lockstep/cluster/collective.hpp"

namespace lockstep {

/// What one thread's training took. No result depends on it.
struct Timings {
  /// The median of the latest this many iterations stands for them all.
  static constexpr std::size_t kRatesKept = 1024;

  void add_rate(double steps_per_second) {
    rates.resize(std::min(iterations + 1, kRatesKept));
    rates[iterations++ % kRatesKept] = steps_per_second;
  }

  double learning_seconds = 0;
  double loop_seconds = 0;     ///< The learning, and the waits for validation and checkpoints.
  double waiting_seconds = 0;  ///< Seconds spent waiting for data, and making the members.
  std::size_t iterations = 0;
  std::vector<double> rates;    ///< Steps a second, over a whole turn of the loop.
  Collective::Traffic traffic;  ///< The collectives' traffic in the first iteration.
};

}  // namespace lockstep
