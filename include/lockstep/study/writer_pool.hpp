#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace lockstep {

/// Threads that write files beside the training. Tasks with one key run in their order.
class WriterPool {
 public:
  /// A task must not throw. Up to `most_held` of those that hold a checkpoint wait for each thread.
  WriterPool(int threads, int most_held);
  WriterPool(const WriterPool&) = delete;
  WriterPool& operator=(const WriterPool&) = delete;
  ~WriterPool() { drain(); }

  /// Queues a task whose checkpoint takes `bytes`. It waits while too much is held already.
  void add(int key, std::size_t bytes, std::function<void()> task);
  /// Waits for all tasks, and ends the threads.
  void drain();
  /// The seconds that the threads have worked, summed over them.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  struct Task {
    std::function<void()> run;
    std::size_t bytes = 0;
  };
  struct Lane {
    std::deque<Task> tasks;  ///< The queue, whose first task may be running.
    int held = 0;
    std::size_t bytes = 0;
    std::condition_variable changed;
    std::thread thread;
  };

  void work(Lane& lane);

  int most_held_;
  std::mutex mutex_;
  bool is_draining_ = false;
  double seconds_ = 0;
  std::deque<Lane> lanes_;
};

}  // namespace lockstep
