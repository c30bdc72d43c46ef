#include "lockstep/device/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <ranges>
#include <thread>
#include <utility>
#include <vector>

namespace lockstep {

// OpenMP's threads wait for each other at the end of every loop, which on a busy machine takes a
// time slice of the scheduler, and how they wait and where they run cannot be set once the program
// has started. Here a block whose thread does not turn up is done by the caller.
namespace {

/// A waiting thread spins for this long, and then yields its core to any thread that has work.
constexpr std::chrono::microseconds kSpin{100};
/// A waiting thread sleeps after this long. Sleeping sooner slows the reading of a wide table.
constexpr std::chrono::microseconds kAwake{1000};

/// True in a thread that is at work on a block. A loop inside another gets no helpers.
thread_local bool is_in_block = false;

/// A thread that is offered one block of each of its owner's loops, so that the block's data stays
/// in its cache.
class alignas(64) BlockThread {
 public:
  using Work = std::function<void(int)>;

  explicit BlockThread(int block) : block_(block), thread_([this] { serve(); }) {}
  BlockThread(const BlockThread&) = delete;
  BlockThread& operator=(const BlockThread&) = delete;
  ~BlockThread() { announce(kDismissed); }

  void offer(const Work& work) {
    work_ = &work;
    announce(kOffered);
  }

  /// Does the block in the calling thread, unless the helper has begun it.
  void take_back() {
    if (State offered = kOffered; state_.compare_exchange_strong(offered, kIdle)) (*work_)(block_);
  }

  void await_end() {
    await([this] { return state_ == kIdle; });
  }

 private:
  enum State { kIdle, kOffered, kWorking, kDismissed };

  void announce(State state) {
    state_ = state;
    if (sleepers_ == 0) return;
    // A sleeper holds the lock from its last look at the state until it sleeps.
    {
      const std::scoped_lock lock(mutex_);
    }
    changed_.notify_all();
  }

  template <class Condition>
  void await(Condition holds) {
    const auto start = std::chrono::steady_clock::now();
    for (auto now = start; now < start + kAwake; now = std::chrono::steady_clock::now()) {
      if (holds()) return;
      if (now > start + kSpin) std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, holds);
    --sleepers_;
  }

  void serve() {
    is_in_block = true;
    for (State seen = kIdle; seen != kDismissed;) {
      await([&] { return (seen = state_) != kIdle; });
      if (seen != kOffered || !state_.compare_exchange_strong(seen, kWorking)) continue;
      (*work_)(block_);
      announce(kIdle);
    }
  }

  int block_;
  const Work* work_ = nullptr;
  std::atomic<State> state_ = kIdle;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::jthread thread_;
};

/// Calls `work` for each block, on helper threads where it can. `work` must not throw.
void run_blocks(int blocks, const BlockThread::Work& work) {
  if (is_in_block) {
    for (int block = 0; block < blocks; ++block) work(block);
    return;
  }
  thread_local std::deque<BlockThread> team;
  while (std::ssize(team) < blocks - 1) team.emplace_back(static_cast<int>(team.size()) + 1);
  const auto helpers = team | std::views::take(blocks - 1);
  is_in_block = true;
  for (BlockThread& helper : helpers) helper.offer(work);
  work(0);
  std::ranges::for_each(helpers, &BlockThread::take_back);
  std::ranges::for_each(helpers, &BlockThread::await_end);
  is_in_block = false;
}

}  // namespace

void parallel_blocks(int threads, std::int64_t count, const std::function<void(int, Range)>& body) {
  const auto blocks = static_cast<int>(std::min<std::int64_t>(threads, count));
  if (blocks <= 1) return body(0, {0, count});
  std::vector<std::exception_ptr> errors(blocks);
  run_blocks(blocks, [&](int block) {
    try {
      body(block, shard(count, blocks, block));
    } catch (...) {
      errors[block] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void parallel_items(int threads, std::int64_t count,
                    const std::function<void(std::int64_t)>& body) {
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;
  std::map<std::int64_t, std::exception_ptr> errors;
  parallel_blocks(threads, count, [&](int, Range) {
    for (std::int64_t item = next++; item < count; item = next++) {
      try {
        body(item);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        errors[item] = std::current_exception();
        next = count;
      }
    }
  });
  if (!errors.empty()) std::rethrow_exception(errors.begin()->second);
}

}  // namespace lockstep
