#include "lockstep/study/writer_pool.hpp"

#include <utility>

#include "lockstep/core/stopwatch.hpp"

namespace lockstep {
namespace {

// The limits on each thread's queue. One checkpoint may always wait, however large.
constexpr std::size_t kMostTasks = 4096;
constexpr std::size_t kMostBytes = std::size_t{8} << 20;

}  // namespace

WriterPool::WriterPool(int threads, int most_held) : most_held_(most_held), lanes_(threads) {
  for (Lane& lane : lanes_) lane.thread = std::thread([this, &lane] { work(lane); });
}

void WriterPool::add(int key, std::size_t bytes, std::function<void()> task) {
  Lane& lane = lanes_[key % lanes_.size()];
  std::unique_lock lock(mutex_);
  lane.changed.wait(lock, [&] {
    const bool can_hold =
        lane.held == 0 || (lane.held < most_held_ && lane.bytes + bytes <= kMostBytes);
    return lane.tasks.size() < kMostTasks && (bytes == 0 || can_hold);
  });
  lane.tasks.push_back({std::move(task), bytes});
  lane.held += bytes > 0 ? 1 : 0;
  lane.bytes += bytes;
  lane.changed.notify_all();
}

void WriterPool::work(Lane& lane) {
  for (std::unique_lock lock(mutex_);;) {
    lane.changed.wait(lock, [&] { return is_draining_ || !lane.tasks.empty(); });
    if (lane.tasks.empty()) return;
    Task& task = lane.tasks.front();
    lock.unlock();
    const Stopwatch stopwatch;
    std::exchange(task.run, nullptr)();
    lock.lock();
    seconds_ += stopwatch.seconds();
    lane.held -= task.bytes > 0 ? 1 : 0;
    lane.bytes -= task.bytes;
    lane.tasks.pop_front();
    lane.changed.notify_all();
  }
}

void WriterPool::drain() {
  {
    const std::scoped_lock lock(mutex_);
    is_draining_ = true;
  }
  for (Lane& lane : lanes_) lane.changed.notify_all();
  for (Lane& lane : lanes_) {
    if (lane.thread.joinable()) lane.thread.join();
  }
}

}  // namespace lockstep
