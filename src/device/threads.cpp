#include "lockstep/device/threads.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <vector>

namespace lockstep {

void parallel_blocks(int threads, std::int64_t count, const std::function<void(int, Range)>& body) {
  const auto blocks = static_cast<int>(std::min<std::int64_t>(threads, count));
  if (blocks <= 1) return body(0, {0, count});
  std::vector<std::exception_ptr> errors(blocks);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int block = 0; block < blocks; ++block) {
    try {
      body(block, shard(count, blocks, block));
    } catch (...) {
      errors[block] = std::current_exception();
    }
  }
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
