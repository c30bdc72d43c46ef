#pragma once

#include <cstdint>

namespace lockstep {

/// Marks a wait for other ranks or for the GPU, which the watchdog holds to its deadline.
class Waiting {
 public:
  /// A process is in the last of these kinds that any of its threads is in.
  enum Kind : std::int32_t {
    kNothing,  ///< The thread only polls for work, so its time is not taken for work.
    kTask,     ///< The thread waits for the root to give it a task, or to end the study.
    /// No wait: the thread has a task that the root waits for, so a stall is this rank's.
    kAwaited,
    kRanks,
    kGpu,
    kStartUp  ///< NCCL's start, which on a large cluster takes minutes.
  };

  explicit Waiting(Kind kind);
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting();

  /// The waits and the work of this process, over all its threads.
  struct State {
    Kind kind = kNothing;    ///< `kTask` counts here as `kRanks`, and `kAwaited` as `kNothing`.
    std::int64_t ended = 0;  ///< The number of waits that have ended so far.
    /// Processor time, less that of the calling thread and of those that wait, which may spin. It
    /// compares only with a state that has the same waits open.
    double working_seconds = 0;
  };
  static State state();
};

}  // namespace lockstep
