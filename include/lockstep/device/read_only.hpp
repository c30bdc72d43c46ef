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
  ReadOnly(Device& device, std::span<const T> values, Residence residence, const char* use)
      : size_(values.size()) {
    if (residence == Residence::kHost) {
      pinned_ = device.pin(values.size_bytes());
      std::ranges::copy(std::as_bytes(values), pinned_.get());
    } else {
      resident_ = Buffer<T>(device, values.size(), use);
      resident_.upload(values);
    }
  }

  [[nodiscard]] std::span<const T> span() const {
    return {pinned_ ? reinterpret_cast<const T*>(pinned_.get()) : resident_.data(), size_};
  }
  [[nodiscard]] std::vector<T> download() const {
    return pinned_ ? std::vector(span().begin(), span().end()) : resident_.download();
  }

 private:
  std::size_t size_ = 0;
  Buffer<T> resident_;
  std::shared_ptr<std::byte> pinned_;
};

}  // namespace lockstep
