#include "lockstep/data/timeline.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>

#include "lockstep/data/calendar.hpp"

namespace lockstep {

Timeline::Timeline(std::span<const SharedArray<std::int64_t>> times) {
  for (const SharedArray<std::int64_t>& own : times) merge_times(times_, own);
  const auto each_row = [&](auto use) {
    Row row;
    for (; row.part < std::ssize(times); ++row.part) {
      for (auto place = times_.begin(); const std::int64_t time : times[row.part]) {
        if (*place != time) place = std::lower_bound(place, times_.end(), time);
        use(place++ - times_.begin(), row);
        ++row.position;
      }
    }
  };
  starts_.resize(times_.size() + 2);
  each_row([&](std::int64_t place, Row) { ++starts_[place + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  each_row([&](std::int64_t place, Row row) { rows_[starts_[place + 1]++] = row; });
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
