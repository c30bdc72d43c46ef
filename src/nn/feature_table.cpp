#include "lockstep/nn/feature_table.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <iterator>

namespace lockstep {

FeatureTable::FeatureTable(Device& device, Range rows, int columns, Residence residence)
    : is_narrow_(device.is_gpu()), columns_(columns) {
  const std::size_t row_bytes = is_narrow_
                                    ? round_up(columns, kChunkValues) * sizeof(Eigen::bfloat16)
                                    : columns * sizeof(float);
  bytes_ = ReadOnly<std::byte>(device, rows.size() * row_bytes, residence, "features");
  view_ = {bytes_.span().data(), static_cast<std::int32_t>(rows.begin),
           static_cast<std::int32_t>(row_bytes)};
}

FeatureTable::FeatureTable(Device& device, std::span<const float> rows, int columns,
                           std::int32_t first_row)
    : FeatureTable(device, {first_row, first_row + std::ssize(rows) / columns}, columns,
                   Residence::kDevice) {
  write(0, rows);
}

void FeatureTable::write(std::int64_t place, std::span<const float> rows) {
  if (!is_narrow_) return bytes_.write(place * view_.row_bytes, std::as_bytes(rows));
  const std::size_t stride = view_.row_bytes / sizeof(Eigen::bfloat16);
  std::vector<Eigen::bfloat16> narrow(rows.size() / columns_ * stride);
  for (std::size_t row = 0; row < rows.size() / columns_; ++row) {
    std::ranges::transform(rows.subspan(row * columns_, columns_), &narrow[row * stride],
                           [](float value) { return Eigen::bfloat16(value); });
  }
  bytes_.write(place * view_.row_bytes, std::as_bytes(std::span(narrow)));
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
