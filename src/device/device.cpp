#include "lockstep/device/device.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {

std::size_t Device::free_bytes() const { return std::min(physically_free(), limit_ - bytes_); }

std::span<std::byte> Device::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  if (bytes > limit_ - bytes_) {
    throw InputError(
        fmt::format("the run does not fit: {} more are needed on top of {}, and the limit is {}",
                    bytes_text(bytes), bytes_text(bytes_), bytes_text(limit_)));
  }
  const std::span memory(static_cast<std::byte*>(acquire(bytes)), bytes);
  bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, bytes_);
  clear(memory);
  return memory;
}

void Device::release(std::span<std::byte> memory) noexcept {
  if (memory.empty()) return;
  discard(memory.data());
  bytes_ -= memory.size();
}

}  // namespace lockstep
