#include "lockstep/nn/feature_table.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <iterator>

#include "lockstep/core/shard.hpp"

namespace lockstep {

FeatureTable::FeatureTable(Device& device, std::span<const float> rows, int columns,
                           std::int32_t first_row)
    : is_narrow_(device.is_gpu()), columns_(columns) {
  const std::size_t count = rows.size() / columns;
  std::span<const std::byte> bytes = std::as_bytes(rows);
  std::vector<Eigen::bfloat16> narrow;
  if (is_narrow_) {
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

std::vector<float> FeatureTable::download() const {
  const std::vector<std::byte> bytes = bytes_.download();
  std::vector<float> rows;
  for (std::size_t at = 0; at < bytes.size(); at += view_.row_bytes) {
    if (is_narrow_) {
      std::copy_n(reinterpret_cast<const Eigen::bfloat16*>(&bytes[at]), columns_,
                  std::back_inserter(rows));
    } else {
      std::copy_n(reinterpret_cast<const float*>(&bytes[at]), columns_, std::back_inserter(rows));
    }
  }
  return rows;
}

}  // namespace lockstep
