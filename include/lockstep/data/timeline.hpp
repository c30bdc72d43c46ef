#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/core/shared_array.hpp"

namespace lockstep {

/// The rows of several parts, such as symbols, regrouped by time.
class Timeline {
 public:
  struct Row {
    std::int32_t part = 0;
    std::int32_t position = 0;  ///< Where all the parts are counted end to end.
  };

  /// By part, the time of each row.
  explicit Timeline(std::span<const SharedArray<std::int64_t>> times);

  /// Each once, in order. A place counts them.
  [[nodiscard]] std::span<const std::int64_t> times() const { return times_; }
  [[nodiscard]] std::int64_t size() const { return std::ssize(times_); }
  /// In the order of their parts.
  [[nodiscard]] std::span<const Row> at(std::int64_t place) const {
    return std::span(rows_).subspan(starts_[place], starts_[place + 1] - starts_[place]);
  }

 private:
  SharedArray<std::int64_t> times_;
  std::vector<std::int32_t> starts_;
  std::vector<Row> rows_;
};

/// The rank of each value, from 1. Ties share the mean of their ranks. None may be NaN.
std::vector<double> average_ranks(std::span<const double> values);

}  // namespace lockstep
