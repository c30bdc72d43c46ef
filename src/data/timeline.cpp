#include "lockstep/data/timeline.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>

#include "lockstep/data/calendar.hpp"

namespace lockstep {

Timeline::Timeline(std::span<const SharedArray<std::int64_t>> times)
    : times_(union_of_times(times.size(), [&](int symbol) { return times[symbol]; })) {
  const auto each_row = [&](auto use) {
    Entry entry;
    for (; entry.symbol_index < std::ssize(times); ++entry.symbol_index) {
      for (auto place = times_.begin(); const std::int64_t time : times[entry.symbol_index]) {
        if (*place != time) place = std::lower_bound(place, times_.end(), time);
        use(place++ - times_.begin(), entry);
        ++entry.row;
      }
    }
  };
  starts_.resize(times_.size() + 2);
  each_row([&](std::int64_t time_index, Entry) { ++starts_[time_index + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(starts_.back());
  each_row(
      [&](std::int64_t time_index, Entry entry) { entries_[starts_[time_index + 1]++] = entry; });
}

std::vector<double> average_ranks(std::span<const double> values) {
  struct Item {
    double value;
    std::size_t index;
  };
  std::vector<Item> items(values.size());
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = {values[i], i};
  boost::sort::pdqsort_branchless(items.begin(), items.end(),
                                  [](const Item& a, const Item& b) { return a.value < b.value; });
  std::vector<double> ranks(values.size());
  for (std::size_t first = 0, end = 0; first < items.size(); first = end) {
    while (end < items.size() && items[end].value == items[first].value) ++end;
    for (std::size_t i = first; i < end; ++i)
      ranks[items[i].index] = static_cast<double>(first + end + 1) / 2;
  }
  return ranks;
}

}  // namespace lockstep
