#include "lockstep/trees/routing.hpp"

#include <utility>
#include <vector>

#include "lockstep/device/for_each.hpp"

namespace lockstep {

void route_and_list(Device& device, const Routing& routing, const RowLists& lists) {
  if constexpr (kCudaBuilt) {
    if (device.is_gpu()) return gpu_route_and_list(device, routing, lists);
  }
  // A counting sort. Rows that are in no list are counted in a last one, which saves a branch.
  const int unlisted = routing.lists();
  std::vector<int> list_at(2UL * routing.level.nodes() + 1, unlisted);
  for (int node = routing.level.nodes(); node < 2 * routing.level.nodes(); ++node) {
    if (const int list = routing.list_of(node); list >= 0) list_at[node] = list;
  }
  const auto list_of = [&](Place place) {
    return list_at[std::min<std::size_t>(place, list_at.size() - 1)];
  };
  Place* places = routing.places + routing.page.first_row;
  std::vector<std::vector<int>> next(device.threads(), std::vector<int>(unlisted + 16));
  parallel_blocks(device.threads(), routing.page.rows, [&](int thread, Range rows) {
    const Routing own = routing;
    for (auto row = static_cast<int>(rows.begin); row < rows.end; ++row) {
      ++next[thread][list_of(places[row] = own.next_place(row, places[row]))];
    }
  });
  for (int list = 0, start = 0; list <= unlisted; ++list) {
    lists.starts[list] = start;
    for (std::vector<int>& own : next) start += std::exchange(own[list], start);
  }
  parallel_blocks(device.threads(), routing.page.rows, [&](int thread, Range rows) {
    int* own = next[thread].data();
    for (auto row = static_cast<int>(rows.begin); row < rows.end; ++row)
      lists.rows[own[list_of(places[row])]++] = row;
  });
}

}  // namespace lockstep
