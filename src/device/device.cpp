#include "lockstep/device/device.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {

Device::Usage Device::usage() const {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

std::size_t Device::free_bytes() const {
  return std::min(physically_free(), limit_ - usage().bytes);
}

std::span<std::byte> Device::allocate(std::size_t bytes, const char* use) {
  if (bytes == 0) return {};
  const std::size_t used = usage().bytes;
  void* memory = bytes <= limit_ - used ? acquire(bytes) : nullptr;
  if (memory == nullptr) {
    throw OutOfRoom(
        fmt::format("the run does not fit in {} memory: {} for {} on top of {}, where {} are left",
                    is_gpu() ? "GPU" : "host", bytes_text(bytes), use, bytes_text(used),
                    bytes_text(free_bytes())));
  }
  const std::span taken(static_cast<std::byte*>(memory), bytes);
  clear(taken);
  const std::scoped_lock lock(mutex_);
  usage_.by_use[use] += bytes;
  usage_.bytes += bytes;
  usage_.peak_bytes = std::max(usage_.peak_bytes, usage_.bytes);
  return taken;
}

void Device::release(std::span<std::byte> memory, const char* use) noexcept {
  if (memory.empty()) return;
  discard(memory.data());
  const std::scoped_lock lock(mutex_);
  usage_.by_use[use] -= memory.size();
  usage_.bytes -= memory.size();
}

}  // namespace lockstep
