#include "lockstep/data/splits.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep {
namespace {

/// The largest move, but for the jump itself, in a bar and the few after it; or a large one by the
/// measure of the following weeks.
double unrest_from(std::span<const Bar> bars, double jump_inside) {
  const std::size_t count = std::min<std::size_t>(bars.size(), kBarsAfterSplit);
  double largest = size_of_move(bars[0].low, bars[0].high) - jump_inside;
  double sum = 0;
  for (std::size_t i = 1; i < count; ++i) {
    const double move = size_of_move(bars[i - 1].close, bars[i].close);
    if (i < 4) largest = std::max({largest, move, size_of_move(bars[i].low, bars[i].high)});
    sum += move;
  }
  return std::max(largest, 3 * sum / static_cast<double>(count));
}

}  // namespace

double size_of_move(double from, double to) { return std::abs(std::log(to / from)); }

double SuspectedSplit::calm_move() const { return 0.3 * size_of_move(from, to); }

std::optional<SuspectedSplit> suspected_split(std::span<const Bar> bars, std::size_t bar) {
  for (const bool is_inside : {false, true}) {
    const SuspectedSplit split{is_inside || bar == 0 ? bars[bar].open : bars[bar - 1].close,
                               is_inside ? bars[bar].close : bars[bar].open, is_inside};
    const double factor = std::max(split.from / split.to, split.to / split.from);
    if (factor < 1.85 && std::abs(factor - 1.5) > 0.04) continue;
    const double jump = std::log(factor);
    // A wrong open is no split.
    if (bar > 0 && size_of_move(bars[bar - 1].close, bars[bar].close) < jump / 2) continue;
    if (unrest_from(bars.subspan(bar), is_inside ? jump : 0) <= split.calm_move()) return split;
  }
  return std::nullopt;
}

}  // namespace lockstep
