#include "lockstep/core/waiting.hpp"

#include <pthread.h>

#include <ctime>
#include <map>
#include <mutex>

namespace lockstep {
namespace {

double seconds_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

struct Wait {
  Waiting::Kind kind;
  clockid_t clock;  ///< The clock of the waiting thread's processor time.
};

struct Register {
  std::mutex mutex;
  std::map<const Waiting*, Wait> open;
  std::int64_t ended = 0;
};

Register& waits() {
  static Register all;
  return all;
}

}  // namespace

Waiting::Waiting(Kind kind) {
  clockid_t clock{};
  ::pthread_getcpuclockid(::pthread_self(), &clock);
  const std::scoped_lock lock(waits().mutex);
  waits().open[this] = {kind, clock};
}

Waiting::~Waiting() {
  const std::scoped_lock lock(waits().mutex);
  waits().open.erase(this);
  ++waits().ended;
}

Waiting::State Waiting::state() {
  const std::scoped_lock lock(waits().mutex);
  State state{kNothing, waits().ended,
              seconds_on(CLOCK_PROCESS_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID)};
  for (const auto& [owner, wait] : waits().open) {
    state.kind = std::max(state.kind, wait.kind);
    if (wait.kind != kAwaited) state.working_seconds -= seconds_on(wait.clock);
  }
  if (state.kind == kTask) state.kind = kRanks;
  if (state.kind == kAwaited) state.kind = kNothing;
  return state;
}

}  // namespace lockstep
