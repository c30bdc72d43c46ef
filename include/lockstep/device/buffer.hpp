#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "lockstep/device/device.hpp"

namespace lockstep {

/// An array in a device's memory, zero at first.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  /// Allocates `count` zeroed values. `use` names the buffer in what the user is told of memory.
  Buffer(Device& device, std::size_t count, const char* use = "small buffers")
      : device_(&device), use_(use), bytes_(device.allocate(count * sizeof(T), use)) {}
  Buffer(Device& device, const std::vector<T>& values, const char* use = "small buffers")
      : Buffer(device, values.size(), use) {
    upload(values);
  }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(use_, other.use_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Buffer() {
    if (device_ != nullptr) device_->release(bytes_, use_);
  }

  [[nodiscard]] std::size_t size() const { return bytes_.size() / sizeof(T); }
  /// The values in device memory, which only the device's own code may read.
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(bytes_.data()); }
  [[nodiscard]] std::span<T> span() const { return {data(), size()}; }

  void clear() { device_->clear(bytes_); }

  void upload(std::span<const T> values) {
    if (values.size() != size()) throw std::length_error("upload: the array has the wrong size");
    device_->copy(bytes_, std::as_bytes(values));
  }

  /// An upload of a few values, which only the later work of this buffer's own stream is sure to
  /// see.
  void send(const std::vector<T>& values) {
    if (values.size() != size()) throw std::length_error("send: the array has the wrong size");
    device_->send(bytes_, std::as_bytes(std::span(values)));
  }
  void send(const T& value) { device_->send(bytes_, std::as_bytes(std::span(&value, 1))); }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size());
    device_->copy(std::as_writable_bytes(std::span(values)), bytes_);
    return values;
  }

 private:
  Device* device_ = nullptr;
  const char* use_ = nullptr;
  std::span<std::byte> bytes_;
};

}  // namespace lockstep
