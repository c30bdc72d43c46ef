#pragma once

#include "lockstep/data/timeline.hpp"
#include "lockstep/market/market_data.hpp"

namespace lockstep {

/// A window's rows time by time, for work that compares symbols with each other.
class CrossSections {
 public:
  using Entry = Timeline::Entry;

  /// `market_data` must outlive it.
  explicit CrossSections(const MarketData& market_data);

  [[nodiscard]] const MarketData& market_data() const { return market_data_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  /// From its first time to its last.
  [[nodiscard]] Range period() const {
    return {timeline_.times().front(), timeline_.times().back() + 1};
  }
  /// The entry's row in the data set.
  [[nodiscard]] std::int64_t index_of(Entry entry) const {
    return market_data_.parts[entry.symbol_index].rows.begin + entry.row -
           market_data_.starts[entry.symbol_index];
  }
  [[nodiscard]] bool is_eligible(Entry entry) const {
    return eligible_.empty() || eligible_[entry.row] != std::byte{0};
  }

 private:
  const MarketData& market_data_;
  Timeline timeline_;
  std::vector<std::byte> eligible_;  ///< By row; empty without a universe.
};

}  // namespace lockstep
