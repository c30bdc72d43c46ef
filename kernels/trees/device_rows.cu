#include <cub/device/device_segmented_radix_sort.cuh>

#include "device/for_each.cuh"
#include "lockstep/trees/device_rows.hpp"

namespace lockstep {

template void gpu_for_each(Device&, int, const TakeSample&);
template void gpu_for_each(Device&, int, const CountRareValues&);
template void gpu_for_each(Device&, int, const FindEdges&);
template void gpu_for_each(Device&, int, const FindScales&);
template void gpu_for_each(Device&, int, const GatherRows&);
template void gpu_for_each(Device&, int, const NarrowScores&);
template void gpu_for_each(Device&, int, const WholeScores&);

void gpu_sort_runs(Device& device, Buffer<float>& values, int length) {
  const auto count = static_cast<int>(values.size());
  if (count == 0) return;
  std::vector<int> firsts;
  for (int first = 0; first <= count; first += length) firsts.push_back(first);
  const Buffer starts(device, firsts);
  Buffer<float> spare(device, count, "raw rows");
  cub::DoubleBuffer<float> keys(values.data(), spare.data());
  std::size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceSegmentedRadixSort::SortKeys(scratch, bytes, keys, count, count / length,
                                                  starts.data(), starts.data() + 1, 0, 32,
                                                  cuda(device).stream()),
          "sorting");
  };
  sort(nullptr);
  const Buffer<std::byte> scratch(device, std::max<std::size_t>(bytes, 1));
  sort(scratch.data());
  if (keys.Current() == spare.data()) std::swap(values, spare);
}

}  // namespace lockstep
