#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace lockstep {

/// Brings pages from host memory to a device one after the other, the copy of each overlapping the
/// work on the one before.
class PageFeed {
 public:
  using Use = std::function<void(std::size_t index, const std::byte* on_device)>;

  virtual ~PageFeed() = default;
  virtual void each(std::span<const std::span<const std::byte>> pages, const Use& use) = 0;
};

/// One stream of work on a rank's processor: its CPU threads, or one GPU. Work runs in the order
/// given. Streams of one processor run side by side, and share its memory and the limit on that.
class Device {
 public:
  using Work = std::function<void()>;

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual bool is_gpu() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;

  /// Another stream of this processor, for another thread. It may use `threads` host threads.
  [[nodiscard]] virtual std::unique_ptr<Device> make_stream(int threads) const = 0;
  /// The bytes that could still be allocated.
  [[nodiscard]] std::size_t free_bytes() const;
  /// An allocation past this many bytes in all is refused.
  void set_limit(std::size_t bytes) { account_->limit = bytes; }

  /// From now on, memory that is released is kept, and given out again, grown in place if need be.
  virtual void reuse_memory() {}
  /// The bytes in use on a GPU as its driver sees them, with the driver's own and NCCL's share.
  [[nodiscard]] virtual std::size_t driver_bytes() const { return 0; }

  /// Returns when all work so far is done.
  virtual void wait() = 0;
  /// Copies between this device and the host, either way, and returns when that is done.
  virtual void copy(std::span<std::byte> to, std::span<const std::byte> from) = 0;
  /// Copies a few bytes to the device, in their turn among its work, and does not wait for that.
  virtual void send(std::span<std::byte> to, std::span<const std::byte> from) { copy(to, from); }
  virtual void clear(std::span<std::byte> bytes) = 0;

  /// Returns a function that does the work of all `members` again on each call. On a GPU that is
  /// one graph launch, in which members that start the same kernels share each launch. The work
  /// must not allocate or copy, and the values that it passes to kernels are frozen.
  [[nodiscard]] virtual Work record(std::vector<Work> members) = 0;
  /// `work` starts an all-reduce. Where it is recorded, it keeps its place among its member's
  /// launches, and the all-reduces of all members follow each other in an order that all ranks
  /// share.
  virtual void enqueue_collective(const Work& work) { work(); }
  /// Calls `work(chain, turn)` for each of up to two chains in each turn. A chain's work depends on
  /// no other chain's, so where it is recorded on a GPU they run side by side.
  virtual void side_by_side(int chains, int turns, const std::function<void(int, int)>& work);
  /// Allocates pinned host memory, which the device copies at full speed and can read in place.
  [[nodiscard]] virtual std::shared_ptr<std::byte> pin(std::size_t bytes) = 0;
  [[nodiscard]] virtual std::unique_ptr<PageFeed> make_feed(std::size_t page_bytes) = 0;

  /// Allocates zeroed memory, counted in `usage`. Prefer a `Buffer`, which owns it.
  [[nodiscard]] std::span<std::byte> allocate(std::size_t bytes, const char* use);
  void release(std::span<std::byte> memory, const char* use) noexcept;

  struct Usage {
    std::size_t bytes = 0;
    std::size_t peak_bytes = 0;
    std::map<std::string, std::size_t> by_use;
  };
  /// The memory in use by all streams of this processor.
  [[nodiscard]] Usage usage() const;
  /// The host threads that this stream's user may take, whether it is a CPU's or a GPU's.
  [[nodiscard]] int threads() const { return threads_; }

 protected:
  /// The new stream shares the memory account of `sibling`, unless that is null.
  Device(int threads, const Device* sibling)
      : threads_(threads),
        account_(sibling != nullptr ? sibling->account_ : std::make_shared<Account>()) {}

 private:
  struct Account {
    std::size_t limit = std::numeric_limits<std::size_t>::max();
    std::mutex mutex;
    Usage usage;
  };

  [[nodiscard]] virtual std::size_t physically_free() const = 0;
  /// Gets raw memory from the processor, or null where there is no room.
  virtual void* acquire(std::size_t bytes) = 0;
  virtual void discard(void* memory) noexcept = 0;

  int threads_;
  std::shared_ptr<Account> account_;
};

std::unique_ptr<Device> make_cpu_device(int threads);

}  // namespace lockstep
