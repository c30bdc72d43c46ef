#include "lockstep/market/labels.hpp"

namespace lockstep {

double forward_return(std::span<const Move<double>> ahead) {
  double price = 1;
  for (const Move<double>& move : ahead) price *= move.close;
  return (price - 1) * kBasisPoints;
}

double barrier_outcome(std::span<const Move<double>> ahead) {
  const double barrier = ahead.front().barrier;
  double close = 1;
  for (const Move<double>& move : ahead) {
    const double open = close * move.open;
    if (std::abs(open - 1) > barrier) return open > 1 ? 1 : -1;
    const bool up = close * move.high > 1 + barrier;
    const bool down = close * move.low < 1 - barrier;
    if (up || down) return (up ? 1 : 0) - (down ? 1 : 0);
    close *= move.close;
  }
  return 0;
}

}  // namespace lockstep
