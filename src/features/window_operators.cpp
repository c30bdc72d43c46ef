// The operators on a symbol's latest bars. Each sum starts afresh at its row, since a running sum
// would carry rounding from bars outside the window. Neighbouring rows fill a vector's lanes.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "lockstep/core/portable.hpp"
#include "lockstep/features/operators.hpp"

namespace lockstep {
namespace {

constexpr int kTile = kKernelOverrun;
constexpr double kNan = NAN;
/// A deviation below this share of the values is their rounding, and nothing correlates with it.
constexpr double kRoundingShare = 1e-13;

/// One of a window's bars. They come from the newest back.
struct Lagged {
  double x = 0;
  double y = 0;
  double lag = 0;
  double weight = 0;  ///< The parameter, to the power of the lag.
  double newest_x = 0;
  double newest_y = 0;

  [[nodiscard]] double counts() const { return std::isnan(x) ? 0 : 1; }
  /// `value`, or 0 where x is missing.
  [[nodiscard]] double term(double value) const { return std::isnan(x) ? 0 : value; }
  /// x less the window's newest number, which `pivot` keeps. Sums of powers of these lose nothing
  /// to the level of the values, and are exactly 0 in a constant window.
  [[nodiscard]] double from(double& pivot) const {
    pivot = std::isnan(pivot) ? x : pivot;
    return term(x - pivot);
  }
};

/// A statistic has `kStart`, the first values of its sums; `add(bar, sums...)`; and
/// `result(newest x, sums...)`.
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
    const double value = Statistic::result(x[i], sums[kSums][i]...);
    results[i] = std::abs(value) < HUGE_VAL ? value : kNan;
  }
  std::ranges::copy(results, operands.out + first);
}

template <class Statistic>
LOCKSTEP_VECTORISED void over_window(const Operands& operands) {
  for (std::int64_t first = 0; first < operands.rows; first += kTile)
    over_tile<Statistic>(operands, first, std::make_index_sequence<Statistic::kStart.size()>());
}

/// Where the bar is missing, these keep what they have.
inline double lower(const Lagged& bar, double least) { return bar.x < least ? bar.x : least; }
inline double higher(const Lagged& bar, double most) { return bar.x > most ? bar.x : most; }

/// Of squares or products about the means, from sums about any pivots.
inline double centred(double products, double a, double b, double count) {
  return products - a * b / count;
}

inline double unless_constant(double squares, double pivot, double count) {
  return squares > count * (kRoundingShare * pivot) * (kRoundingShare * pivot) ? squares : kNan;
}

struct Count {
  static constexpr std::array kStart{0.0};
  static void add(const Lagged& bar, double& count) { count += bar.counts(); }
  static double result(double /*newest*/, double count) { return count; }
};

struct Sum {
  static constexpr std::array kStart{0.0, 0.0};
  static void add(const Lagged& bar, double& count, double& sum) {
    count += bar.counts();
    sum += bar.term(bar.x);
  }
  static double result(double /*newest*/, double count, double sum) {
    return count > 0 ? sum : kNan;
  }
};

/// Each bar weighs the parameter times the one after it. The mean of equal values is that value.
struct Mean {
  static constexpr std::array kStart{0.0, 0.0, HUGE_VAL, -HUGE_VAL};
  static void add(const Lagged& bar, double& weights, double& sum, double& least, double& most) {
    weights += bar.term(bar.weight);
    sum += bar.term(bar.weight * bar.x);
    least = lower(bar, least);
    most = higher(bar, most);
  }
  static double result(double /*newest*/, double weights, double sum, double least, double most) {
    return least == most ? least : sum / weights;
  }
};

/// y is 1 for each bar that the symbol has, so that a short window counts from its oldest.
struct LinearMean {
  static constexpr std::array kStart{0.0, 0.0, 0.0, 0.0};
  static void add(const Lagged& bar, double& bars, double& count, double& sum, double& lagged) {
    bars += bar.y == 1 ? 1 : 0;
    count += bar.counts();
    sum += bar.term(bar.x);
    lagged += bar.term(bar.lag * bar.x);
  }
  static double result(double /*newest*/, double bars, double count, double sum, double lagged) {
    return (bars * sum - lagged) / (bars * (bars + 1) / 2) / count;
  }
};

template <int kSign>
struct Extreme {
  static constexpr std::array kStart{-kSign * HUGE_VAL};
  static void add(const Lagged& bar, double& best) {
    best = kSign > 0 ? higher(bar, best) : lower(bar, best);
  }
  static double result(double /*newest*/, double best) { return best; }
};

/// As NumPy's argmax, where a missing value beats any number. y is as for LinearMean.
template <int kSign>
struct PlaceOfExtreme {
  static constexpr std::array kStart{0.0, -HUGE_VAL, 0.0, 0.0};
  static void add(const Lagged& bar, double& count, double& best, double& lag, double& bars) {
    const double missing = bar.y == 1 ? HUGE_VAL : kNan;
    const double value = std::isnan(bar.x) ? missing : kSign * bar.x;
    lag = value >= best ? bar.lag : lag;
    best = value > best ? value : best;
    count += bar.counts();
    bars += bar.y == 1 ? 1 : 0;
  }
  static double result(double /*newest*/, double count, double /*best*/, double lag, double bars) {
    return count > 0 ? bars - lag : kNan;
  }
};

struct Rank {
  static constexpr std::array kStart{0.0, 0.0};
  static void add(const Lagged& bar, double& count, double& halves) {
    count += bar.counts();
    halves += (bar.x < bar.newest_x ? 1.0 : 0.0) + (bar.x <= bar.newest_x ? 1.0 : 0.0);
  }
  static double result(double newest, double count, double halves) {
    return std::isnan(newest) ? kNan : (halves + 1) / 2 / count;
  }
};

template <bool kTakesRoot>
struct Variance {
  static constexpr std::array kStart{kNan, 0.0, 0.0, 0.0};
  static void add(const Lagged& bar, double& pivot, double& count, double& sum, double& squares) {
    const double x = bar.from(pivot);
    count += bar.counts();
    sum += x;
    squares += x * x;
  }
  static double result(double /*newest*/, double /*pivot*/, double count, double sum,
                       double squares) {
    const double variance = centred(squares, sum, sum, count) / (count - 1);
    return kTakesRoot ? std::sqrt(variance) : variance;
  }
};

/// Skew for 3 and excess kurtosis for 4, each corrected for the sample's size.
template <int kPower>
struct Moment {
  static constexpr std::array kStart{kNan, 0.0, 0.0, 0.0, 0.0, 0.0};
  static void add(const Lagged& bar, double& pivot, double& n, double& s1, double& s2, double& s3,
                  double& s4) {
    const double x = bar.from(pivot);
    n += bar.counts();
    s1 += x;
    s2 += x * x;
    s3 += x * x * x;
    s4 += x * x * (x * x);
  }
  static double result(double /*newest*/, double pivot, double n, double s1, double s2, double s3,
                       double s4) {
    const double mean = s1 / n;
    const double m2 = unless_constant(centred(s2, s1, s1, n), pivot, n) / n;
    const double m3 = s3 / n - mean * (3 * m2 + mean * mean);
    const double m4 = s4 / n - mean * (4 * m3 + mean * (6 * m2 + mean * mean));
    const double skew = std::sqrt(n * (n - 1)) / (n - 2) * m3 / (m2 * std::sqrt(m2));
    const double kurtosis =
        (n - 1) / ((n - 2) * (n - 3)) * ((n + 1) * m4 / (m2 * m2) - 3 * (n - 1));
    return n < kPower ? kNan : kPower == 3 ? skew : kurtosis;
  }
};

/// y is the window's mean.
struct MeanDeviation : Sum {
  static void add(const Lagged& bar, double& count, double& sum) {
    Sum::add({std::abs(bar.x - bar.newest_y)}, count, sum);
  }
  static double result(double /*newest*/, double count, double sum) { return sum / count; }
};

enum class Fitted { kCovariance, kCorrelation, kSlope, kSquaredCorrelation, kResidual };

/// Over the bars that have both: x beside y, or for the last three beside the bar's place.
template <Fitted kFitted>
struct Fit {
  static constexpr std::array kStart{kNan, kNan, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
  static void add(const Lagged& bar, double& x_pivot, double& y_pivot, double& n, double& sx,
                  double& sy, double& sxx, double& syy, double& sxy) {
    const double other = kFitted >= Fitted::kSlope ? -bar.lag : bar.y;
    const bool lacks_one = std::isunordered(bar.x, other);
    const Lagged own{lacks_one ? kNan : bar.x};
    const double x = own.from(x_pivot);
    const double y = Lagged{lacks_one ? kNan : other}.from(y_pivot);
    n += own.counts();
    sx += x;
    sy += y;
    sxx += x * x;
    syy += y * y;
    sxy += x * y;
  }
  static double result(double newest, double x_pivot, double y_pivot, double n, double sx,
                       double sy, double sxx, double syy, double sxy) {
    const double xy = centred(sxy, sx, sy, n);
    const double yy = centred(syy, sy, sy, n);
    if (kFitted == Fitted::kCovariance) return xy / (n - 1);
    if (kFitted == Fitted::kSlope) return xy / yy;
    // The newest bar, where it has a value, is the pivot.
    if (kFitted == Fitted::kResidual) return std::isnan(newest) ? kNan : (xy / yy * sy - sx) / n;
    const double r = xy / (std::sqrt(unless_constant(centred(sxx, sx, sx, n), x_pivot, n)) *
                           std::sqrt(unless_constant(yy, y_pivot, n)));
    const double bounded = std::abs(r) > 1 ? std::copysign(1.0, r) : r;
    return kFitted == Fitted::kCorrelation ? bounded : bounded * bounded;
  }
};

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
      const double place = operands.parameter * std::max(counts[lane] - 1, 0);
      const auto below = static_cast<int>(place);
      const double low = sorted[below][lane];
      const double value =
          place > below ? low + (sorted[below + 1][lane] - low) * (place - below) : low;
      operands.out[lane * stretch + step] = std::abs(value) < HUGE_VAL ? value : kNan;
    }
  }
}

}  // namespace

std::span<const Operator> window_operators() {
  using enum Operator::Kind;
  using enum Fitted;
  static const auto all = std::to_array<Operator>({
      {"Ref", kShift, "xn"},
      {"Delta", kChange, "xn"},
      {"Count", kWindow, "xn", over_window<Count>},
      {"Sum", kWindow, "xn", over_window<Sum>},
      {"Mean", kWindow, "xn", over_window<Mean>},
      {"EMA", kDecay, "xn", over_window<Mean>},
      {"WMA", kWindow, "xn", over_window<LinearMean>},
      {"Max", kWindow, "xn", over_window<Extreme<1>>},
      {"Min", kWindow, "xn", over_window<Extreme<-1>>},
      {"IdxMax", kWindow, "xn", over_window<PlaceOfExtreme<1>>},
      {"IdxMin", kWindow, "xn", over_window<PlaceOfExtreme<-1>>},
      {"Rank", kWindow, "xn", over_window<Rank>},
      {"Quantile", kWindow, "xnq", quantile},
      {"Med", kWindow, "xn", quantile},
      {"Mad", kWindow, "xn", over_window<MeanDeviation>},
      {"Std", kWindow, "xn", over_window<Variance<true>>, 2},
      {"Var", kWindow, "xn", over_window<Variance<false>>, 2},
      {"Skew", kWindow, "xn", over_window<Moment<3>>, 3},
      {"Kurt", kWindow, "xn", over_window<Moment<4>>, 4},
      {"Slope", kWindow, "xn", over_window<Fit<kSlope>>, 2},
      {"Rsquare", kWindow, "xn", over_window<Fit<kSquaredCorrelation>>, 2},
      {"Resi", kWindow, "xn", over_window<Fit<kResidual>>, 2},
      {"Corr", kWindow, "xyn", over_window<Fit<kCorrelation>>, 2},
      {"Cov", kWindow, "xyn", over_window<Fit<kCovariance>>, 2},
  });
  return all;
}

}  // namespace lockstep
