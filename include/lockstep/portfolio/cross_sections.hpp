#pragma once

#include "lockstep/data/timeline.hpp"
#include "lockstep/market/market_data.hpp"

namespace lockstep {

/// A window's rows time by time, for cross-sectional work, which compares symbols.
class CrossSections {
 public:
  using Entry = Timeline::Entry;

  /// `market_data` must outlive the cross-sections.
  explicit CrossSections(const MarketData& market_data);

  [[nodiscard]] const MarketData& market_data() const { return market_data_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  /// The period from the window's first time to its last, inclusive.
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
  /// By row: whether it is in the universe. Empty without a universe.
  std::vector<std::byte> eligible_;
};

}  // namespace lockstep
