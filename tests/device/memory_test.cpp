#include <gmock/gmock.h>

#include <algorithm>

#include "lockstep/device/buffer.hpp"
#include "support/paths.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kSmaller = std::size_t{8} << 20;
constexpr std::size_t kLarger = std::size_t{20} << 20;

class MemoryReuse : public OnEachPath {};
LOCKSTEP_ON_PATHS(MemoryReuse, "general");

// A block that could not grow would be kept, so its address would not come again.
TEST_P(MemoryReuse, ABufferGrowsInPlace) {
  const Backend backend = open_path();
  Device& device = *backend.device;
  device.reuse_memory();
  const char* place = Buffer(device, std::vector<char>(kSmaller, 1)).data();
  const Buffer<char> larger(device, kLarger);
  EXPECT_EQ(static_cast<const void*>(larger.data()), place);
  EXPECT_EQ(std::ranges::count(larger.download(), 0), kLarger);
}

TEST_P(MemoryReuse, HostMemoryGrowsInPlace) {
  const Backend backend = open_path();
  Device& device = *backend.device;
  device.reuse_memory();
  std::shared_ptr<std::byte> pinned = device.pin(kSmaller);
  const void* place = pinned.get();
  pinned.reset();
  pinned = device.pin(kLarger);
  EXPECT_EQ(pinned.get(), place);
  std::fill_n(pinned.get(), kLarger, std::byte{7});
  Buffer<std::byte> copy(device, kLarger);
  copy.upload({pinned.get(), kLarger});
  EXPECT_EQ(std::ranges::count(copy.download(), std::byte{7}), kLarger);
}

}  // namespace
}  // namespace lockstep
