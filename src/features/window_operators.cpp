// The operators on a symbol's latest bars. Each sum starts afresh at its row, since a running sum
// would carry rounding from bars outside the window. Neighbouring rows fill a vector's lanes.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "lockstep/core/portable.hpp"
#include "lockstep/features/operators.hpp"
#include "lockstep/features/series_steps.hpp"

namespace lockstep {
namespace {

using namespace formulas;

constexpr int kTile = kKernelOverrun;

template <class Statistic, std::size_t... kSums>
[[gnu::always_inline]] inline void over_tile(const Operands& operands, std::int64_t first,
                                             std::index_sequence<kSums...> /*unused*/) {
  const double* const x = operands.inputs[0] + first;
  const double* const y = operands.inputs[1] + first;
  alignas(64) std::array<std::array<double, kTile>, sizeof...(kSums)> sums;
  (sums[kSums].fill(Statistic::kStart[kSums]), ...);
  double weight = 1;
  for (std::int64_t lag = 0; lag < operands.window; ++lag) {
    for (std::int64_t i = 0; i < kTile; ++i)
      Statistic::add({x[i - lag], y[i - lag], static_cast<double>(lag), weight, x[i], y[i]},
                     sums[kSums][i]...);
    weight *= operands.parameter;
  }
  alignas(64) std::array<double, kTile> results;
  for (std::int64_t i = 0; i < kTile; ++i) {
    results[i] = if_finite(Statistic::result(x[i], sums[kSums][i]...));
  }
  std::ranges::copy(results, operands.out + first);
}

template <class Statistic>
LOCKSTEP_VECTORISED void over_window(const Operands& operands) {
  for (std::int64_t first = 0; first < operands.rows; first += kTile)
    over_tile<Statistic>(operands, first, std::make_index_sequence<Statistic::kStart.size()>());
}

constexpr int kLanes = 16;
using Lanes = std::array<double, kLanes>;

/// Takes `leaving` out of each lane's sorted values, and puts `entering` in. The last is infinite.
[[gnu::always_inline]] inline void replace_sorted(std::span<Lanes> sorted, const Lanes leaving,
                                                  const Lanes entering) {
  Lanes before;
  before.fill(-HUGE_VAL);
  for (std::size_t place = 0; place + 1 < sorted.size(); ++place) {
#pragma GCC unroll 1
    for (int lane = 0; lane < kLanes; ++lane) {
      const double own = sorted[place][lane];
      const double next = sorted[place + 1][lane];
      const double kept = own < leaving[lane] ? own : next;
      const double low = kept < entering[lane] ? kept : entering[lane];
      sorted[place][lane] = before[lane] > low ? before[lane] : low;
      before[lane] = kept;
    }
  }
}

/// Each lane slides a sorted window along its own stretch of the rows. Sorting rounds nothing, so
/// what came before the window leaves no trace. Missing values sort last.
LOCKSTEP_VECTORISED void quantile(const Operands& operands) {
  const std::int64_t window = operands.window;
  const std::int64_t stretch = (operands.rows + kLanes - 1) / kLanes;
  Lanes entering;
  entering.fill(HUGE_VAL);
  Lanes leaving = entering;
  std::vector<Lanes> sorted(window + 1, entering);
  std::array<int, kLanes> counts{};
  // Adding 0 makes one value of the two zeros.
  const auto key = [&](std::int64_t row) {
    return std::isnan(operands.inputs[0][row]) ? HUGE_VAL : operands.inputs[0][row] + 0.0;
  };
  for (std::int64_t step = 1 - window; step < stretch; ++step) {
    for (int lane = 0; lane < kLanes; ++lane) {
      entering[lane] = key(lane * stretch + step);
      if (step > 0) leaving[lane] = key(lane * stretch + step - window);
      counts[lane] += (entering[lane] < HUGE_VAL ? 1 : 0) - (leaving[lane] < HUGE_VAL ? 1 : 0);
    }
    replace_sorted(std::span(sorted).first(std::min(step + window, window) + 1), leaving, entering);
    for (int lane = 0; lane < kLanes && step >= 0; ++lane) {
      operands.out[lane * stretch + step] =
          quantile_of(operands.parameter, counts[lane], [&](int i) { return sorted[i][lane]; });
    }
  }
}

template <class Statistic>
constexpr Kernels kOverWindow{over_window<Statistic>, on_device<WindowStep<Statistic>>};
constexpr Kernels kQuantile{quantile, on_device<QuantileStep>};

}  // namespace

std::span<const Operator> window_operators() {
  using enum Operator::Kind;
  using enum Fitted;
  static const auto all = std::to_array<Operator>({
      {"Ref", kShift, "xn"},
      {"Delta", kChange, "xn"},
      {"Count", kWindow, "xn", kOverWindow<Count>},
      {"Sum", kWindow, "xn", kOverWindow<Sum>},
      {"Mean", kWindow, "xn", kOverWindow<Mean>},
      {"EMA", kDecay, "xn", kOverWindow<Mean>},
      {"WMA", kWindow, "xn", kOverWindow<LinearMean>},
      {"Max", kWindow, "xn", kOverWindow<Extreme<1>>},
      {"Min", kWindow, "xn", kOverWindow<Extreme<-1>>},
      {"IdxMax", kWindow, "xn", kOverWindow<PlaceOfExtreme<1>>},
      {"IdxMin", kWindow, "xn", kOverWindow<PlaceOfExtreme<-1>>},
      {"Rank", kWindow, "xn", kOverWindow<Rank>},
      {"Quantile", kWindow, "xnq", kQuantile},
      {"Med", kWindow, "xn", kQuantile},
      {"Mad", kWindow, "xn", kOverWindow<MeanDeviation>},
      {"Std", kWindow, "xn", kOverWindow<Variance<true>>, 2},
      {"Var", kWindow, "xn", kOverWindow<Variance<false>>, 2},
      {"Skew", kWindow, "xn", kOverWindow<Moment<3>>, 3},
      {"Kurt", kWindow, "xn", kOverWindow<Moment<4>>, 4},
      {"Slope", kWindow, "xn", kOverWindow<Fit<kSlope>>, 2},
      {"Rsquare", kWindow, "xn", kOverWindow<Fit<kSquaredCorrelation>>, 2},
      {"Resi", kWindow, "xn", kOverWindow<Fit<kResidual>>, 2},
      {"Corr", kWindow, "xyn", kOverWindow<Fit<kCorrelation>>, 2},
      {"Cov", kWindow, "xyn", kOverWindow<Fit<kCovariance>>, 2},
  });
  return all;
}

}  // namespace lockstep
