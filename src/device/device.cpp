#include "lockstep/device/device.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {

Device::Usage Device::usage() const {
  const std::scoped_lock lock(account_->mutex);
  return account_->usage;
}

std::size_t Device::free_bytes() const {
  return std::min(physically_free(), account_->limit - usage().bytes);
}

std::span<std::byte> Device::allocate(std::size_t bytes, const char* use) {
  if (bytes == 0) return {};
  std::unique_lock lock(account_->mutex);
  Usage& usage = account_->usage;
  const std::size_t used = usage.bytes;
  void* memory = bytes <= account_->limit - used ? acquire(bytes) : nullptr;
  if (memory == nullptr) {
    lock.unlock();
    throw OutOfRoom(
        fmt::format("the run does not fit in {} memory: {} for {} on top of {}, where {} are left",
                    is_gpu() ? "GPU" : "host", bytes_text(bytes), use, bytes_text(used),
                    bytes_text(free_bytes())));
  }
  usage.by_use[use] += bytes;
  usage.bytes += bytes;
  usage.peak_bytes = std::max(usage.peak_bytes, usage.bytes);
  lock.unlock();
  const std::span taken(static_cast<std::byte*>(memory), bytes);
  clear(taken);
  return taken;
}

void Device::release(std::span<std::byte> memory, const char* use) noexcept {
  if (memory.empty()) return;
  discard(memory.data());
  const std::scoped_lock lock(account_->mutex);
  account_->usage.by_use[use] -= memory.size();
  account_->usage.bytes -= memory.size();
}

void Device::side_by_side(int chains, int turns, const std::function<void(int, int)>& work) {
  for (int turn = 0; turn < turns; ++turn) {
    for (int chain = 0; chain < chains; ++chain) work(chain, turn);
  }
}

}  // namespace lockstep
