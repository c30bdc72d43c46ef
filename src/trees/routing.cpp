#include "lockstep/trees/routing.hpp"

#include <set>
#include <utility>
#include <vector>

#include "lockstep/device/for_each.hpp"

namespace lockstep {

namespace {

constexpr int kCodesAhead = 2 * kRowUnit;

/// What `Routing::next_place` finds out about a node of a dense page for each row, found once.
struct Fork {
  const std::uint8_t* codes = nullptr;
  std::uint8_t bits = 0;
  std::uint8_t mask = 0;
  /// Added to a place, it gives the right child, and one less the left. A leaf's rows go left, and
  /// so stay.
  Place to_right = 1;
  const std::uint32_t* goes_left = &kAllLeft;

  static constexpr std::uint32_t kAllLeft = 1;
};

class DenseRouter {
 public:
  explicit DenseRouter(const Routing& routing)
      : forks_(routing.level.nodes() + 1,
               {reinterpret_cast<const std::uint8_t*>(routing.page.data)}) {
    std::set<int> seen;
    for (int node = routing.level.lists(); node < routing.level.nodes(); ++node) {
      const NodeSplit& split = routing.level.splits[node];
      if (split.gain == 0) continue;
      const Column& column = routing.page.columns[split.column];
      forks_[node] = {forks_[0].codes + 8 * routing.page.first_word(column),
                      static_cast<std::uint8_t>(column.bits),
                      static_cast<std::uint8_t>((1 << column.bits) - 1),
                      static_cast<Place>(node + 1), split.goes_left.data()};
      if (seen.insert(split.column).second) streams_.push_back(forks_[node]);
    }
  }

  void move(Range rows, Place* places) const {
    const Fork* forks = forks_.data();
    for (std::uint64_t first = rows.begin; std::cmp_less(first, rows.end); first += kRowUnit) {
      // A processor cannot follow so many streams by itself.
      for (const Fork& stream : streams_)
        __builtin_prefetch(stream.codes + (first + kCodesAhead) * stream.bits / 8);
      for (std::uint64_t row = first; row < std::min<std::uint64_t>(first + kRowUnit, rows.end);
           ++row) {
        const Fork& fork = forks[places[row] & ~kIdle];
        const std::uint64_t bit = row * fork.bits;
        const unsigned code = fork.codes[bit / 8] >> bit % 8 & fork.mask;
        places[row] += fork.to_right - (fork.goes_left[code / 32] >> code % 32 & 1);
      }
    }
  }

 private:
  std::vector<Fork> forks_;    ///< A fork for each node.
  std::vector<Fork> streams_;  ///< A fork for each column in use.
};

void move_rows(const Routing& routing, Range rows) {
  Place* places = routing.places + routing.page.first_row;
  if (!routing.page.is_sparse) return DenseRouter(routing).move(rows, places);
  for (auto row = static_cast<int>(rows.begin); row < rows.end; ++row)
    places[row] = routing.next_place(row, places[row]);
}

}  // namespace

void add_leaves(Device& device, const AddLeaves& leaves) {
  const Routing& routing = leaves.routing;
  if (device.is_gpu()) return for_each(device, routing.page.rows, leaves);
  parallel_blocks(device.threads(), routing.page.rows, [&](int, Range rows) {
    move_rows(routing, rows);
    for (std::int64_t row = routing.page.first_row + rows.begin;
         row < routing.page.first_row + rows.end; ++row)
      leaves.margins[row] += leaves.values[routing.places[row] & ~kIdle];
  });
}

void route_and_list(Device& device, const Routing& routing, const RowLists& lists) {
  if constexpr (kCudaBuilt) {
    if (device.is_gpu()) return gpu_route_and_list(device, routing, lists);
  }
  // A counting sort. Rows that are in no list are counted in a last one, which saves a branch.
  const int unlisted = routing.level.lists();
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
    move_rows(routing, rows);
    int* counts = next[thread].data();
    for (const Place place : std::span(places + rows.begin, rows.size())) ++counts[list_of(place)];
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
