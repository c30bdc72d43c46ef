#include "lockstep/device/device.hpp"

#include <algorithm>

namespace lockstep {

std::span<std::byte> Device::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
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
