// What forecasters do with rows that lie on their device already. Each gives the bits that the host
// gives on rows that it has read.
#pragma once

#include <cstring>
#include "lockstep/data/robust_scaling.hpp"
#include "lockstep/device/buffer.hpp"
#include "lockstep/trees/cuts.hpp"

namespace lockstep {

/// Columns of equal length, each sorted, with its NaNs last.
struct SortedColumns {
  const float* values = nullptr;
  int length = 0;

  /// One column's sorted values, without its NaNs.
  [[nodiscard]] LOCKSTEP_HD std::span<const float> operator[](int column) const {
    const float* own = values + std::int64_t{column} * length;
    return {own, static_cast<std::size_t>(
                     first_failing(0, length, [&](int i) { return !std::isnan(own[i]); }))};
  }
};

class SortedSample {
 public:
  /// Sorts each column of the rows whose indices are `taken`.
  SortedSample(Device& device, const DeviceRows& rows, const std::vector<int>& taken);

  [[nodiscard]] SortedColumns columns() const { return {values_.data(), length_}; }

 private:
  int length_;
  Buffer<float> values_;
};

/// Defined in kernels/trees. Sorts each run of `length` values. No NaN is negative.
void gpu_sort_runs(Device& device, Buffer<float>& values, int length);

/// For each value of a sample, by [row][column]: writes it by [column][row].
struct TakeSample {
  DeviceRows rows;
  const int* taken = nullptr;
  int length = 0;
  float* values = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    const float value = rows.at(taken[index / rows.columns], index % rows.columns);
    // Adding 0 makes one value of the two zeros.
    values[index % rows.columns * length + index / rows.columns] =
        std::isnan(value) ? NAN : value + 0.F;
  }
};

/// Counts missing values and largest floats. One call does one column of kRows rows.
struct CountRareValues {
  static constexpr int kRows = 256;

  DeviceRows rows;
  int count = 0;
  std::int64_t* counts = nullptr;  ///< Each column's missing values, and then its largest floats.

  LOCKSTEP_HD void operator()(int index) const {
    const int column = index % rows.columns;
    const int first = index / rows.columns * kRows;
    int missing = 0;
    int largest = 0;
    for (int row = first; row < std::min(first + kRows, count); ++row) {
      const float value = rows.at(row, column);
      missing += std::isnan(value) ? 1 : 0;
      largest += value == std::numeric_limits<float>::max() ? 1 : 0;
    }
    if (missing > 0) atomic_add(counts[column], missing);
    if (largest > 0) atomic_add(counts[rows.columns + column], largest);
  }
};

/// Finds the bin edges of one column of a sorted sample.
struct FindEdges {
  SortedColumns sample;
  const std::int64_t* missing = nullptr;
  int max_bins = 0;
  float* edges = nullptr;

  LOCKSTEP_HD void operator()(int column) const {
    find_edges(sample[column], max_bins, missing[column] > 0,
               edges + std::int64_t{column} * kMaxBins);
  }
};

/// Finds the robust scaling of one column of a sorted sample.
struct FindScales {
  SortedColumns sample;
  ColumnScale* scales = nullptr;

  LOCKSTEP_HD void operator()(int column) const {
    scales[column] = ColumnScale::of(sample[column]);
  }
};

/// For each value of some rows from `first` on: copies it into whole rows.
struct GatherRows {
  DeviceRows rows;
  int first = 0;
  float* values = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    values[index] = rows.at(first + index / rows.columns, index % rows.columns);
  }
};

/// Robust z-scores of the rows from `first` on, for rows that begin `stride` values apart.
struct ScoredRows {
  DeviceRows rows;
  const float* medians = nullptr;
  const float* scales = nullptr;
  int first = 0;
  int stride = 0;

  [[nodiscard]] LOCKSTEP_HD float at(int row, int column) const {
    return RobustScaling::score(rows.at(first + row, column), medians[column], scales[column]);
  }
};

/// For each value: writes the score as the nearest bf16.
struct NarrowScores : ScoredRows {
  std::uint16_t* values = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    if (index % stride >= rows.columns) return;
    const float score = at(index / stride, index % stride);
    std::uint32_t bits = 0;
    std::memcpy(&bits, &score, sizeof bits);
    values[index] = static_cast<std::uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }
};

/// Multiplies by `factor`, and rounds to a whole number, which must lie below 2^22.
LOCKSTEP_HD float scale_to_whole(float value, float factor) {
  constexpr float kRounder = 0x1.8p23F;
  return value * factor + kRounder - kRounder;
}

/// For each value of a regression's rows, which are the scores, 1 and the label: writes it as a
/// whole number.
struct WholeScores : ScoredRows {
  struct Target {
    float label = 0;
    float factor = 0;
  };

  const Target* targets = nullptr;  ///< The target of each row from `first` on.
  float* values = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    const int past = index % stride - rows.columns;
    const Target target = targets[index / stride];
    const float value = past < 0    ? at(index / stride, index % stride)
                        : past == 0 ? 1
                                    : target.label;
    values[index] = past > 1 ? 0 : scale_to_whole(value, target.factor);
  }
};

}  // namespace lockstep
