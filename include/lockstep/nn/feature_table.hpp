#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/core/shard.hpp"
#include "lockstep/device/read_only.hpp"

namespace lockstep {

/// A GPU reads rows in chunks of this many bf16 values. A sample's extras make one more chunk.
inline constexpr int kChunkValues = 8;

struct FeatureView {
  const std::byte* data = nullptr;
  std::int32_t first_row = 0;
  std::int32_t row_bytes = 0;

  [[nodiscard]] constexpr const std::byte* row(std::int32_t index) const {
    return data + std::int64_t{index - first_row} * row_bytes;
  }
};

/// The rows that networks read, uploaded once: float on a CPU, padded bf16 on a GPU.
class FeatureTable {
 public:
  FeatureTable() = default;
  /// Allocates the table, which is to be filled by `write`.
  FeatureTable(Device& device, Range rows, int columns, Residence residence);
  FeatureTable(Device& device, std::span<const float> rows, int columns, std::int32_t first_row);

  /// Stores whole rows from the table's `place`th on. Threads may each write their own rows.
  void write(std::int64_t place, std::span<const float> rows);

  /// A row's bf16 values on a GPU, for kernels that fill the table without `write`.
  [[nodiscard]] std::uint16_t* narrow_row(std::int32_t row) const {
    return reinterpret_cast<std::uint16_t*>(const_cast<std::byte*>(view_.row(row)));
  }

  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] FeatureView view() const { return view_; }
  /// The rows as the networks see them.
  [[nodiscard]] std::vector<float> download() const;

 private:
  bool is_narrow_ = false;
  int columns_ = 0;
  ReadOnly<std::byte> bytes_;
  FeatureView view_;
};

}  // namespace lockstep
