#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace lockstep {

/// Memory on one GPU, or pinned on the host beside it. Large blocks reserve a long range of
/// addresses and map memory into it as they grow, so a later fold's larger buffers move nothing.
/// Where the driver cannot do that, blocks have a fixed size. One thread at a time may use it.
class MemoryPool {
 public:
  enum class Place { kDevice, kHost };

  MemoryPool(int ordinal, Place place);
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  /// Until this is called, blocks have their exact size, and are freed at once.
  void keep_blocks() { keeps_ = true; }
  [[nodiscard]] bool keeps_blocks() const { return keeps_; }
  /// Allocates memory, or returns null where there is no room.
  void* take(std::size_t bytes);
  /// Returns memory to the pool. No work that uses it may be left.
  void give_back(void* memory) noexcept;
  /// Bytes in blocks that are kept and not in use.
  [[nodiscard]] std::size_t spare_bytes() const;

  class Block;

 private:
  std::unique_ptr<Block> make_block(std::size_t bytes) const;

  int ordinal_;
  Place place_;
  bool keeps_ = false;
  std::vector<std::unique_ptr<Block>> in_use_;
  std::vector<std::unique_ptr<Block>> spare_;
};

}  // namespace lockstep
