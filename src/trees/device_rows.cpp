#include "lockstep/trees/device_rows.hpp"

#include "lockstep/device/for_each.hpp"

namespace lockstep {

SortedSample::SortedSample(Device& device, const DeviceRows& rows, const std::vector<int>& taken)
    : length_(static_cast<int>(taken.size())),
      values_(device, taken.size() * rows.columns, "raw rows") {
  const Buffer numbers(device, taken);
  for_each(device, static_cast<int>(values_.size()),
           TakeSample{rows, numbers.data(), length_, values_.data()});
  if constexpr (kCudaBuilt) {
    if (device.is_gpu()) {
      gpu_sort_runs(device, values_, length_);
      return;
    }
  }
  parallel_items(device.threads(), rows.columns, [&](std::int64_t column) {
    const std::span own = values_.span().subspan(column * length_, length_);
    std::sort(own.begin(),
              std::ranges::partition(own, [](float value) { return !std::isnan(value); }).begin());
  });
}

}  // namespace lockstep
