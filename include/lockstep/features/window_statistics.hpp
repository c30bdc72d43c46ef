// The operators on a symbol's latest bars. A statistic has `kStart`, the first values of its sums;
// `add(bar, sums...)`; and `result(newest x, sums...)`.
#pragma once

#include <algorithm>
#include <array>
#include "lockstep/features/row_functions.hpp"

namespace lockstep::formulas {

inline constexpr double kNan = NAN;
/// A deviation below this share of the values is their rounding, and nothing correlates with it.
inline constexpr double kRoundingShare = 1e-13;

/// One of a window's bars. They come from the newest back.
struct Lagged {
  double x = 0;
  double y = 0;
  double lag = 0;
  double weight = 0;  ///< The parameter, to the power of the lag.
  double newest_x = 0;
  double newest_y = 0;

  [[nodiscard]] LOCKSTEP_HD double counts() const { return std::isnan(x) ? 0 : 1; }
  /// `value`, or 0 where x is missing.
  [[nodiscard]] LOCKSTEP_HD double term(double value) const { return std::isnan(x) ? 0 : value; }
  /// x less the window's newest number, which `pivot` keeps. Sums of powers of these lose nothing
  /// to the level of the values, and are exactly 0 in a constant window.
  [[nodiscard]] LOCKSTEP_HD double from(double& pivot) const {
    pivot = std::isnan(pivot) ? x : pivot;
    return term(x - pivot);
  }
};

/// The running minimum, as `higher` is the maximum. A missing bar leaves either as it is.
LOCKSTEP_HD double lower(const Lagged& bar, double least) { return bar.x < least ? bar.x : least; }
LOCKSTEP_HD double higher(const Lagged& bar, double most) { return bar.x > most ? bar.x : most; }

/// A sum of squares or products about the means, from sums about any pivots.
LOCKSTEP_HD double centred(double products, double a, double b, double count) {
  return products - a * b / count;
}

LOCKSTEP_HD double unless_constant(double squares, double pivot, double count) {
  return squares > count * (kRoundingShare * pivot) * (kRoundingShare * pivot) ? squares : kNan;
}

struct Count {
  static constexpr std::array kStart{0.0};
  LOCKSTEP_HD static void add(const Lagged& bar, double& count) { count += bar.counts(); }
  LOCKSTEP_HD static double result(double /*newest*/, double count) { return count; }
};

struct Sum {
  static constexpr std::array kStart{0.0, 0.0};
  LOCKSTEP_HD static void add(const Lagged& bar, double& count, double& sum) {
    count += bar.counts();
    sum += bar.term(bar.x);
  }
  LOCKSTEP_HD static double result(double /*newest*/, double count, double sum) {
    return count > 0 ? sum : kNan;
  }
};

/// A mean in which each bar weighs the parameter times the next. It is exact for equal values.
struct Mean {
  static constexpr std::array kStart{0.0, 0.0, HUGE_VAL, -HUGE_VAL};
  LOCKSTEP_HD static void add(const Lagged& bar, double& weights, double& sum, double& least,
                              double& most) {
    weights += bar.term(bar.weight);
    sum += bar.term(bar.weight * bar.x);
    least = lower(bar, least);
    most = higher(bar, most);
  }
  LOCKSTEP_HD static double result(double /*newest*/, double weights, double sum, double least,
                                   double most) {
    return least == most ? least : sum / weights;
  }
};

/// A linearly weighted mean. y is 1 for each bar that the symbol has, so that a short window counts
/// from its oldest.
struct LinearMean {
  static constexpr std::array kStart{0.0, 0.0, 0.0, 0.0};
  LOCKSTEP_HD static void add(const Lagged& bar, double& bars, double& count, double& sum,
                              double& lagged) {
    bars += bar.y == 1 ? 1 : 0;
    count += bar.counts();
    sum += bar.term(bar.x);
    lagged += bar.term(bar.lag * bar.x);
  }
  LOCKSTEP_HD static double result(double /*newest*/, double bars, double count, double sum,
                                   double lagged) {
    return (bars * sum - lagged) / (bars * (bars + 1) / 2) / count;
  }
};

template <int kSign>
struct Extreme {
  static constexpr std::array kStart{-kSign * HUGE_VAL};
  LOCKSTEP_HD static void add(const Lagged& bar, double& best) {
    best = kSign > 0 ? higher(bar, best) : lower(bar, best);
  }
  LOCKSTEP_HD static double result(double /*newest*/, double best) { return best; }
};

/// The place of the window's extreme, as NumPy's argmax, where a missing value beats any number. y
/// is 1 for each bar that the symbol has.
template <int kSign>
struct PlaceOfExtreme {
  static constexpr std::array kStart{0.0, -HUGE_VAL, 0.0, 0.0};
  LOCKSTEP_HD static void add(const Lagged& bar, double& count, double& best, double& lag,
                              double& bars) {
    const double missing = bar.y == 1 ? HUGE_VAL : kNan;
    const double value = std::isnan(bar.x) ? missing : kSign * bar.x;
    lag = value >= best ? bar.lag : lag;
    best = value > best ? value : best;
    count += bar.counts();
    bars += bar.y == 1 ? 1 : 0;
  }
  LOCKSTEP_HD static double result(double /*newest*/, double count, double /*best*/, double lag,
                                   double bars) {
    return count > 0 ? bars - lag : kNan;
  }
};

struct Rank {
  static constexpr std::array kStart{0.0, 0.0};
  LOCKSTEP_HD static void add(const Lagged& bar, double& count, double& halves) {
    count += bar.counts();
    halves += (bar.x < bar.newest_x ? 1.0 : 0.0) + (bar.x <= bar.newest_x ? 1.0 : 0.0);
  }
  LOCKSTEP_HD static double result(double newest, double count, double halves) {
    return std::isnan(newest) ? kNan : (halves + 1) / 2 / count;
  }
};

template <bool kTakesRoot>
struct Variance {
  static constexpr std::array kStart{kNan, 0.0, 0.0, 0.0};
  LOCKSTEP_HD static void add(const Lagged& bar, double& pivot, double& count, double& sum,
                              double& squares) {
    const double x = bar.from(pivot);
    count += bar.counts();
    sum += x;
    squares += x * x;
  }
  LOCKSTEP_HD static double result(double /*newest*/, double /*pivot*/, double count, double sum,
                                   double squares) {
    const double variance = centred(squares, sum, sum, count) / (count - 1);
    return kTakesRoot ? std::sqrt(variance) : variance;
  }
};

/// Skew for 3 and excess kurtosis for 4, each corrected for the sample's size.
template <int kPower>
struct Moment {
  static constexpr std::array kStart{kNan, 0.0, 0.0, 0.0, 0.0, 0.0};
  LOCKSTEP_HD static void add(const Lagged& bar, double& pivot, double& n, double& s1, double& s2,
                              double& s3, double& s4) {
    const double x = bar.from(pivot);
    n += bar.counts();
    s1 += x;
    s2 += x * x;
    s3 += x * x * x;
    s4 += x * x * (x * x);
  }
  LOCKSTEP_HD static double result(double /*newest*/, double pivot, double n, double s1, double s2,
                                   double s3, double s4) {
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

/// The mean absolute deviation. y is the window's mean.
struct MeanDeviation : Sum {
  LOCKSTEP_HD static void add(const Lagged& bar, double& count, double& sum) {
    Sum::add({std::abs(bar.x - bar.newest_y)}, count, sum);
  }
  LOCKSTEP_HD static double result(double /*newest*/, double count, double sum) {
    return sum / count;
  }
};

enum class Fitted { kCovariance, kCorrelation, kSlope, kSquaredCorrelation, kResidual };

/// Covariance or correlation of x with y, or a regression of x on time, over bars that have both.
template <Fitted kFitted>
struct Fit {
  static constexpr std::array kStart{kNan, kNan, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
  LOCKSTEP_HD static void add(const Lagged& bar, double& x_pivot, double& y_pivot, double& n,
                              double& sx, double& sy, double& sxx, double& syy, double& sxy) {
    const double other = kFitted >= Fitted::kSlope ? -bar.lag : bar.y;
    const bool lacks_one = either_is_missing(bar.x, other);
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
  LOCKSTEP_HD static double result(double newest, double x_pivot, double y_pivot, double n,
                                   double sx, double sy, double sxx, double syy, double sxy) {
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

/// The interpolated quantile `share` of `count` sorted values, of which `at(i)` gives one.
template <class At>
LOCKSTEP_HD double quantile_of(double share, int count, At at) {
  const double place = share * std::max(count - 1, 0);
  const auto below = static_cast<int>(place);
  const double low = at(below);
  return if_finite(place > below ? low + (at(below + 1) - low) * (place - below) : low);
}

}  // namespace lockstep::formulas
