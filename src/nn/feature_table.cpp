#include "lockstep/nn/feature_table.hpp"

#include <Eigen/Core>
#include <vector>

#include "lockstep/core/shard.hpp"

namespace lockstep {

FeatureTable::FeatureTable(Device& device, std::span<const float> rows, int columns,
                           std::int32_t first_row)
    : columns_(columns) {
  const std::size_t count = rows.size() / columns;
  std::span<const std::byte> bytes = std::as_bytes(rows);
  std::vector<Eigen::bfloat16> narrow;
  if (device.is_gpu()) {
    const std::size_t stride = round_up(columns, kChunkValues);
    narrow.resize(count * stride);
    for (std::size_t row = 0; row < count; ++row) {
      for (int column = 0; column < columns; ++column) {
        narrow[row * stride + column] = Eigen::bfloat16(rows[row * columns + column]);
      }
    }
    bytes = std::as_bytes(std::span(narrow));
  }
  bytes_ = Buffer<std::byte>(device, bytes.size());
  bytes_.upload(bytes);
  view_ = {bytes_.data(), first_row, static_cast<std::int32_t>(bytes.size() / count)};
}

}  // namespace lockstep
