#include "lockstep/data/device_features.hpp"

#include <algorithm>

namespace lockstep {
namespace {

constexpr std::size_t kStageBytes = 1 << 19;

}  // namespace

DeviceFeatures::DeviceFeatures(const Device& sibling, std::int64_t rows, int width, int threads)
    : stream_(sibling.make_stream(threads)),
      width_(width),
      values_(*stream_, rows * width, "features"),
      stage_(stream_->pin(kStageBytes)) {}

SharedArray<float> DeviceFeatures::read(Range rows) const {
  const auto from =
      std::as_bytes(values_.span().subspan(rows.begin * width_, rows.size() * width_));
  return SharedArray<float>::make(rows.size() * width_, [&](std::span<float> to) {
    for (std::size_t done = 0; done < from.size(); done += kStageBytes) {
      const std::span staged(stage_.get(), std::min(kStageBytes, from.size() - done));
      const std::scoped_lock lock(mutex_);
      stream_->copy(staged, from.subspan(done, staged.size()));
      std::ranges::copy(staged, &std::as_writable_bytes(to)[done]);
    }
  });
}

}  // namespace lockstep
