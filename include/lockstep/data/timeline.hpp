#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/core/shared_array.hpp"

namespace lockstep {

/// The rows of several symbols, regrouped by time.
class Timeline {
 public:
  struct Entry {
    std::int32_t symbol_index = 0;  ///< An index among the symbols that the timeline was given.
    /// An index among the rows of all the timeline's symbols, end to end.
    std::int32_t row = 0;
  };

  /// `times` holds, for each symbol, the time of each of its rows.
  explicit Timeline(std::span<const SharedArray<std::int64_t>> times);

  /// The distinct times in order. A time index counts them.
  [[nodiscard]] std::span<const std::int64_t> times() const { return times_; }
  [[nodiscard]] std::int64_t size() const { return std::ssize(times_); }
  /// The rows of one time, in the order of their symbols.
  [[nodiscard]] std::span<const Entry> at(std::int64_t time_index) const {
    return std::span(entries_).subspan(starts_[time_index],
                                       starts_[time_index + 1] - starts_[time_index]);
  }

 private:
  SharedArray<std::int64_t> times_;
  std::vector<std::int32_t> starts_;
  std::vector<Entry> entries_;
};

/// The rank of each value, from 1. Ties share the mean of their ranks. None may be NaN.
std::vector<double> average_ranks(std::span<const double> values);

}  // namespace lockstep
