#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

namespace lockstep {

/// Brings pages from host memory to a device one after the other, the copy of each overlapping the
/// work on the one before.
class PageFeed {
 public:
  using Use = std::function<void(std::size_t index, const std::byte* on_device)>;

  virtual ~PageFeed() = default;
  virtual void each(std::span<const std::span<const std::byte>> pages, const Use& use) = 0;
};

/// Where a rank computes: its CPU threads, or one stream of one GPU. Work runs in the order given.
class Device {
 public:
  using Work = std::function<void()>;

  explicit Device(int threads) : threads_(threads) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual bool is_gpu() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;

  /// What could still be allocated.
  [[nodiscard]] std::size_t free_bytes() const;
  /// An allocation past this many bytes in all is refused.
  void set_limit(std::size_t bytes) { limit_ = bytes; }

  /// From now on, memory that is released is kept, and given out again, grown in place if need be.
  virtual void reuse_memory() {}
  /// All that is in use on a GPU as its driver sees it, its own and NCCL's share included.
  [[nodiscard]] virtual std::size_t driver_bytes() const { return 0; }

  /// Lets another thread prepare work while the first goes on. `work` gets a queue of its own, and
  /// is done on return.
  virtual void aside(const Work& work) { work(); }

  /// Returns when all work so far is done.
  virtual void wait() = 0;
  /// Copies between this device and the host, either way, and returns when that is done.
  virtual void copy(std::span<std::byte> to, std::span<const std::byte> from) = 0;
  virtual void clear(std::span<std::byte> bytes) = 0;

  /// Returns a function that does `work` again on each call. On a GPU that is one graph launch, so
  /// `work` must not allocate or copy, and the values it passes to kernels are frozen.
  [[nodiscard]] virtual Work record(Work work) = 0;

  /// Host memory that the device copies from at full speed, and can read where it lies.
  [[nodiscard]] virtual std::shared_ptr<std::byte> pin(std::size_t bytes) = 0;
  [[nodiscard]] virtual std::unique_ptr<PageFeed> make_feed(std::size_t page_bytes) = 0;

  /// Zeroed memory, counted in `usage`. `Buffer` is the owner to use.
  [[nodiscard]] std::span<std::byte> allocate(std::size_t bytes, const char* use);
  void release(std::span<std::byte> memory, const char* use) noexcept;

  struct Usage {
    std::size_t bytes = 0;
    std::size_t peak_bytes = 0;
    std::map<std::string, std::size_t> by_use;
  };
  [[nodiscard]] Usage usage() const;
  /// Host threads that this rank may use, whichever the device.
  [[nodiscard]] int threads() const { return threads_; }

 private:
  [[nodiscard]] virtual std::size_t physically_free() const = 0;
  /// Null where there is no room.
  virtual void* acquire(std::size_t bytes) = 0;
  virtual void discard(void* memory) noexcept = 0;

  int threads_;
  std::size_t limit_ = std::numeric_limits<std::size_t>::max();
  mutable std::mutex mutex_;
  Usage usage_;
};

/// The physical memory of this host.
std::size_t host_bytes();

std::unique_ptr<Device> make_cpu_device(int threads);

}  // namespace lockstep
