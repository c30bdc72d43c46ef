#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "lockstep/device/buffer.hpp"

namespace lockstep {

enum class Residence { kDevice, kHost };

/// An array that a device only reads. Kept in pinned host memory, it streams to a GPU as it is
/// read.
template <class T>
class ReadOnly {
 public:
  ReadOnly() = default;
  /// Allocates `count` values, to be filled by `write`.
  ReadOnly(Device& device, std::size_t count, Residence residence, const char* use)
      : device_(&device), size_(count) {
    if (residence == Residence::kHost) {
      pinned_ = device.pin(count * sizeof(T));
    } else {
      resident_ = Buffer<T>(device, count, use);
    }
  }
  ReadOnly(Device& device, std::span<const T> values, Residence residence, const char* use)
      : ReadOnly(device, values.size(), residence, use) {
    write(0, values);
  }

  /// Stores `values` from index `first` on. Several threads may write, each its own part.
  void write(std::size_t first, std::span<const T> values) {
    if (pinned_) {
      std::ranges::copy(std::as_bytes(values), pinned_.get() + first * sizeof(T));
    } else {
      device_->copy(std::as_writable_bytes(resident_.span().subspan(first)), std::as_bytes(values));
    }
  }

  [[nodiscard]] std::span<const T> span() const {
    return {pinned_ ? reinterpret_cast<const T*>(pinned_.get()) : resident_.data(), size_};
  }
  [[nodiscard]] std::vector<T> download() const {
    return pinned_ ? std::vector(span().begin(), span().end()) : resident_.download();
  }

 private:
  Device* device_ = nullptr;
  std::size_t size_ = 0;
  Buffer<T> resident_;
  std::shared_ptr<std::byte> pinned_;
};

}  // namespace lockstep
