#pragma once

#include <cstdint>

namespace lockstep {

/// Marks a wait for other ranks or for the GPU, which the watchdog holds to its deadline.
class Waiting {
 public:
  /// A thread that only polls for work waits for `kNothing`, so that its time is not taken for
  /// work. `kStartUp` is NCCL's, which on a large cluster takes minutes.
  enum Kind : std::int32_t { kNothing, kRanks, kGpu, kStartUp };

  explicit Waiting(Kind kind);
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting();

  /// The waits and the work of this process, over all its threads.
  struct State {
    Kind kind = kNothing;
    std::int64_t ended = 0;  ///< The number of waits that have ended so far.
    /// Processor time, less that of the calling thread and of those that wait, which may spin. It
    /// compares only with a state that has the same waits open.
    double working_seconds = 0;
  };
  static State state();
};

}  // namespace lockstep
