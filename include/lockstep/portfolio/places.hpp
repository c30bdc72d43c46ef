// Which symbols of a ranking each side of a portfolio holds.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace lockstep {

/// One symbol in the ranking of one time.
struct Contender {
  double signal = 0;
  /// 1 where the symbol is held long, -1 where it is held short, and otherwise 0.
  int held_side = 0;
  bool can_short = true;
  /// How much of a place the symbol gets on the long side, and on the short one. Only symbols that
  /// tie get a fraction.
  std::array<double, 2> places{};
};

/// Gives out `wanted` places on the long side, and with `has_short_side` as many on the short one.
/// `ranked` has the highest signal first. Symbols that tie share the places that are left, so their
/// order decides nothing. With `max_replace`, held symbols stay, except that many of the worst that
/// are no longer among the best.
void assign_places(std::span<Contender> ranked, double wanted, bool has_short_side,
                   std::optional<int> max_replace);

/// Each symbol's part of a side when it is divided by rank: as many parts for the best place as
/// there are places, down to 1. Symbols that tie have the mean of their parts. `side` is 0 for the
/// long one.
std::vector<double> parts_by_rank(std::span<const Contender> ranked, int side);

}  // namespace lockstep
