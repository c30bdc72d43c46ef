#include "lockstep/report/memory_text.hpp"

#include <fmt/format.h>
#include "lockstep/report/score_tables.hpp"

namespace lockstep {

std::string memory_text(const Device& device, const Worker::Sample& sample) {
  TextTable table{{"buffer", "size"}};
  for (const auto& [use, bytes] : sample.usage.by_use) {
    if (bytes > 0) table.push_back({use, bytes_text(bytes)});
  }
  table.push_back({"in all", bytes_text(sample.usage.bytes)});
  table.push_back({"at the peak", bytes_text(sample.usage.peak_bytes)});
  if (sample.driver_bytes > 0)
    table.push_back({"with the driver's own", bytes_text(sample.driver_bytes)});
  return fmt::format("Memory of rank 0, on {}{}{}\n{}", device.name(),
                     sample.remark.empty() ? "" : "; ", sample.remark, table_text(table));
}

}  // namespace lockstep
