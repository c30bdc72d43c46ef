#pragma once

#include <mutex>
#include "lockstep/core/shard.hpp"
#include "lockstep/core/shared_array.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {

/// A data set's features in a device's memory, by [row][feature], on a stream of their own.
class DeviceFeatures {
 public:
  /// Allocates the features, which are to be filled on `stream()`.
  DeviceFeatures(const Device& sibling, std::int64_t rows, int width, int threads);

  [[nodiscard]] Device& stream() const { return *stream_; }
  [[nodiscard]] float* data() const { return values_.data(); }
  /// Brings some rows to the host. Any thread may call it.
  [[nodiscard]] SharedArray<float> read(Range rows) const;

 private:
  std::unique_ptr<Device> stream_;
  int width_;
  Buffer<float> values_;
  mutable std::mutex mutex_;  ///< Guards `stage_`.
  /// Pinned memory that rows are read through. The driver has one path for pageable memory, on
  /// which the ranks' threads would queue.
  std::shared_ptr<std::byte> stage_;
};

}  // namespace lockstep
