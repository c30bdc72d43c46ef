#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "lockstep/device/device.hpp"

namespace lockstep {
namespace {

constexpr std::align_val_t kCacheLine{64};

class CpuDevice final : public Device {
 public:
  using Device::Device;

  [[nodiscard]] bool is_gpu() const override { return false; }
  [[nodiscard]] std::string name() const override {
    return fmt::format("CPU, {} thread{}", threads(), threads() == 1 ? "" : "s");
  }
  [[nodiscard]] std::size_t free_bytes() const override { return host_bytes(); }
  void copy(std::span<std::byte> to, std::span<const std::byte> from) override {
    std::copy(from.begin(), from.end(), to.begin());
  }
  void clear(std::span<std::byte> bytes) override {
    std::fill(bytes.begin(), bytes.end(), std::byte{0});
  }
  [[nodiscard]] Work record(Work work) override { return work; }

 private:
  void* acquire(std::size_t bytes) override { return ::operator new(bytes, kCacheLine); }
  void discard(void* memory) noexcept override { ::operator delete(memory, kCacheLine); }
};

}  // namespace

std::size_t host_bytes() { return ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE); }

std::unique_ptr<Device> make_cpu_device(int threads) {
  return std::make_unique<CpuDevice>(threads);
}

}  // namespace lockstep
