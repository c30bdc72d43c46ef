// Which node each row is in. Rows never move: each level lists, by node, just those whose
// histogram it builds.
#pragma once

#include <cstdint>

#include "lockstep/trees/split.hpp"

namespace lockstep {

/// A row's node, and above it a flag for a row that the tree does not learn from.
using Place = std::uint16_t;
inline constexpr Place kIdle = 0x8000;

/// Takes a page's rows down to a level. A list belongs to a parent; the root has the one list of
/// level 0.
struct Routing {
  Page page;
  Level level;
  Place* places = nullptr;  ///< The place of each of the rank's rows.

  /// Where a row goes from its place in the level above.
  [[nodiscard]] LOCKSTEP_HD Place next_place(int row, Place place) const {
    const int node = place & ~kIdle;
    if (level.depth == 0 || node < level.nodes() / 2) return place;
    const NodeSplit& split = level.splits[node];
    if (split.gain == 0) return place;
    return static_cast<Place>(place + node + split.side_of(page.code(split.column, row)));
  }

  /// The list for a row in this place, or -1.
  [[nodiscard]] LOCKSTEP_HD int list_of(Place place) const {
    if (place >= kIdle || place < level.nodes()) return -1;
    if (level.depth == 0) return 0;
    return level.splits[place / 2].lighter_side() == place % 2 ? place / 2 - level.lists() : -1;
  }
};

/// The lists of rows whose histograms a level builds, in device memory. Each is unordered.
struct RowLists {
  int* rows = nullptr;    ///< The listed rows, counted from the page's first.
  int* starts = nullptr;  ///< Where each list begins in `rows`, and last the end.
  int* counts = nullptr;  ///< Scratch space: one count for each list.
};

/// Moves the page's rows to the level, and lists them.
void route_and_list(Device& device, const Routing& routing, const RowLists& lists);
void gpu_route_and_list(Device& device, const Routing& routing, const RowLists& lists);

/// Moves a row to its leaf, and adds the leaf's value to its margin.
struct AddLeaves {
  Routing routing;
  const float* values = nullptr;  ///< The tree's values, by node.
  float* margins = nullptr;       ///< The margin of each of the rank's rows.

  LOCKSTEP_HD void operator()(int row) const {
    const int own = routing.page.first_row + row;
    margins[own] += values[routing.next_place(row, routing.places[own]) & ~kIdle];
  }
};

/// Runs AddLeaves on all the page's rows.
void add_leaves(Device& device, const AddLeaves& leaves);

}  // namespace lockstep
