#include "lockstep/nn/feature_table.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <iterator>

#include "lockstep/device/threads.hpp"

namespace lockstep {

FeatureTable::FeatureTable(Device& device, std::span<const float> rows, int columns,
                           std::int32_t first_row, Residence residence)
    : is_narrow_(device.is_gpu()), columns_(columns) {
  const std::size_t count = rows.size() / columns;
  std::span<const std::byte> bytes = std::as_bytes(rows);
  std::vector<Eigen::bfloat16> narrow;
  if (is_narrow_) {
    const std::size_t stride = round_up(columns, kChunkValues);
    narrow.resize(count * stride);
    parallel_blocks(device.threads(), static_cast<std::int64_t>(count), [&](int, Range own) {
      for (std::int64_t row = own.begin; row < own.end; ++row) {
        std::ranges::transform(rows.subspan(row * columns, columns), &narrow[row * stride],
                               [](float value) { return Eigen::bfloat16(value); });
      }
    });
    bytes = std::as_bytes(std::span(narrow));
  }
  bytes_ = ReadOnly(device, bytes, residence, "features");
  view_ = {bytes_.span().data(), first_row, static_cast<std::int32_t>(bytes.size() / count)};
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
