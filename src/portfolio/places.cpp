#include "lockstep/portfolio/places.hpp"

#include <algorithm>
#include <numeric>
#include "lockstep/core/shard.hpp"

namespace lockstep {
namespace {

/// Less of a place than this is what rounding has left.
constexpr double kNoPlace = 1e-9;

/// Calls `use` with the indices of each set of equal signals, from the top or else from the bottom,
/// until it returns false.
template <class Use>
void each_tie(std::span<const Contender> ranked, bool from_top, Use use) {
  const std::int64_t size = std::ssize(ranked);
  const auto signal = [&](std::int64_t passed) {
    return ranked[from_top ? passed : size - 1 - passed].signal;
  };
  for (Range tie; tie.end < size; tie.begin = tie.end) {
    while (tie.end < size && signal(tie.end) == signal(tie.begin)) ++tie.end;
    if (!use(from_top ? tie : Range{size - tie.end, size - tie.begin})) return;
  }
}

/// Hands out `places` from one end of the ranking. `room(index)` is the most that a symbol takes,
/// and those that tie get one share of theirs. Returns what each gets.
template <class Room>
std::vector<double> hand_out(std::span<const Contender> ranked, bool from_top, double places,
                             Room room) {
  std::vector<double> given(ranked.size());
  each_tie(ranked, from_top, [&](Range tie) {
    if (places < kNoPlace) return false;
    double all = 0;
    for (std::int64_t i = tie.begin; i < tie.end; ++i)
      all += given[i] = room(i) < kNoPlace ? 0 : room(i);
    for (std::int64_t i = tie.begin; i < tie.end && all > places + kNoPlace; ++i)
      given[i] *= places / all;
    places -= all;
    return true;
  });
  return given;
}

bool suits(const Contender& one, int side) { return side == 0 || one.can_short; }

void keep_held(std::span<Contender> ranked, int side, double wanted, int max_replace) {
  const bool is_long = side == 0;
  const std::vector<double> best = hand_out(
      ranked, is_long, wanted, [&](std::int64_t i) { return suits(ranked[i], side) ? 1.0 : 0; });
  const std::vector<double> held = hand_out(ranked, is_long, wanted, [&](std::int64_t i) {
    return suits(ranked[i], side) && ranked[i].held_side == (is_long ? 1 : -1) ? 1.0 : 0;
  });
  const std::vector<double> dropped =
      hand_out(ranked, !is_long, max_replace, [&](std::int64_t i) { return held[i] - best[i]; });
  for (std::size_t i = 0; i < ranked.size(); ++i) ranked[i].places.at(side) = held[i] - dropped[i];
}

void fill_vacancies(std::span<Contender> ranked, int side, double wanted) {
  for (const Contender& one : ranked) wanted -= one.places.at(side);
  const std::vector<double> given = hand_out(ranked, side == 0, wanted, [&](std::int64_t i) {
    return suits(ranked[i], side) ? 1 - ranked[i].places[0] - ranked[i].places[1] : 0;
  });
  for (std::size_t i = 0; i < ranked.size(); ++i) ranked[i].places.at(side) += given[i];
}

}  // namespace

void assign_places(std::span<Contender> ranked, double wanted, bool has_short_side,
                   std::optional<int> max_replace) {
  const int sides = has_short_side ? 2 : 1;
  for (int side = 0; side < sides && max_replace; ++side)
    keep_held(ranked, side, wanted, *max_replace);
  for (int side = 0; side < sides; ++side) fill_vacancies(ranked, side, wanted);
}

std::vector<double> parts_by_rank(std::span<const Contender> ranked, int side) {
  std::vector<double> parts(ranked.size());
  double worse = 0;
  each_tie(ranked, side != 0, [&](Range tie) {
    double places = 0;
    for (std::int64_t i = tie.begin; i < tie.end; ++i) places += ranked[i].places.at(side);
    std::fill(parts.begin() + tie.begin, parts.begin() + tie.end, worse + (places + 1) / 2);
    worse += places;
    return true;
  });
  return parts;
}

}  // namespace lockstep
