#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "lockstep/device/device.hpp"
#include "lockstep/device/host.hpp"

namespace lockstep {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr std::size_t kHugePage = 2 << 20;

/// A CPU works on pages where they lie. Of a mapped file, the system reads the next one ahead.
class InPlaceFeed final : public PageFeed {
 public:
  void each(std::span<const std::span<const std::byte>> pages, const Use& use) override {
    for (std::size_t i = 0; i < pages.size(); ++i) {
      const std::span<const std::byte> next = pages[(i + 1) % pages.size()];
      ::madvise(const_cast<std::byte*>(next.data()), next.size(), MADV_WILLNEED);
      use(i, pages[i].data());
    }
  }
};

class CpuDevice final : public Device {
 public:
  CpuDevice(int threads, const Device* sibling) : Device(threads, sibling) {}

  [[nodiscard]] bool is_gpu() const override { return false; }
  [[nodiscard]] std::string name() const override {
    return fmt::format("CPU, {} thread{}", threads(), threads() == 1 ? "" : "s");
  }
  [[nodiscard]] std::unique_ptr<Device> make_stream(int threads) const override {
    return std::make_unique<CpuDevice>(threads, this);
  }
  void wait() override {}
  void copy(std::span<std::byte> to, std::span<const std::byte> from) override {
    std::ranges::copy(from, to.begin());
  }
  void clear(std::span<std::byte> bytes) override { std::ranges::fill(bytes, std::byte{0}); }
  [[nodiscard]] Work record(std::vector<Work> members) override {
    return [members = std::move(members)] {
      for (const Work& member : members) member();
    };
  }
  [[nodiscard]] std::shared_ptr<std::byte> pin(std::size_t bytes) override {
    return {static_cast<std::byte*>(acquire(bytes)),
            [](void* memory) { ::operator delete(memory, kCacheLine); }};
  }
  [[nodiscard]] std::unique_ptr<PageFeed> make_feed(std::size_t /*page_bytes*/) override {
    return std::make_unique<InPlaceFeed>();
  }

 private:
  [[nodiscard]] std::size_t physically_free() const override { return host_bytes(); }
  void* acquire(std::size_t bytes) override {
    void* memory = ::operator new(bytes, kCacheLine);
    // Trees and replays read their rows out of order, which in small pages costs a miss for each.
    if (void* first = memory; std::align(kHugePage, kHugePage, first, bytes) != nullptr)
      ::madvise(first, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
    return memory;
  }
  void discard(void* memory) noexcept override { ::operator delete(memory, kCacheLine); }
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(int threads) {
  return std::make_unique<CpuDevice>(threads, nullptr);
}

}  // namespace lockstep
