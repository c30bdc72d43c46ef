#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "lockstep/cluster/backend.hpp"

namespace lockstep {

/// Pages that do not fit on the device: in pinned host memory up to the host's limit, and past that
/// in a memory-mapped file, which has no name and so cannot be left behind.
class PageStore {
 public:
  explicit PageStore(const Backend& backend);
  PageStore(const PageStore&) = delete;
  PageStore& operator=(const PageStore&) = delete;
  ~PageStore();

  void add(std::span<const std::byte> page);

  [[nodiscard]] std::span<const std::span<const std::byte>> pages() const { return pages_; }
  /// Marks a page as used, so that one in the file stops counting as this process's memory.
  void put_away(std::size_t index) const;
  [[nodiscard]] bool uses_file() const { return file_ >= 0; }

 private:
  std::shared_ptr<const std::byte> append_to_file(std::span<const std::byte> page);

  const Backend& backend_;
  std::size_t room_;
  int file_ = -1;
  std::size_t file_bytes_ = 0;
  std::size_t pinned_pages_ = 0;  ///< How many of the first pages are in pinned memory.
  std::vector<std::shared_ptr<const std::byte>> owners_;
  std::vector<std::span<const std::byte>> pages_;
};

}  // namespace lockstep
