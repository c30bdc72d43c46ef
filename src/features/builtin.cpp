// docs/features.md defines each feature.
#include "lockstep/features/builtin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "lockstep/core/ratio.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

/// One bar in logarithms of ratios, which no change of the price's unit moves.
struct LogBar {
  double change = 0;  ///< Close over the close before.
  double open = 0;    ///< `open`, `high` and `low` are over the bar's own close.
  double high = 0;
  double low = 0;
  double volume = 0;
};

LogBar log_bar(const Bar& bar, const Bar& before) {
  return {std::log(bar.close / before.close), std::log(bar.open / bar.close),
          std::log(bar.high / bar.close), std::log(bar.low / bar.close), bar.volume};
}

/// Sums over the latest n bars. Levels are log prices over the latest close.
struct Sums {
  double change = 0;
  double change_size = 0;
  double change_squared = 0;
  double change_cubed = 0;
  double change_lagged = 0;  ///< Products of neighbouring changes.
  double level = 0;
  double level_squared = 0;
  double highest = 0;
  double lowest = 0;
  double range = 0;
  double volume = 0;
  double signed_volume = 0;
};

/// What the features of one bar are made from. Each sum starts afresh at that bar: a running sum
/// would carry rounding from bars outside the window.
class History {
 public:
  /// `window` ends with the bar.
  explicit History(std::span<const LogBar, kBuiltinReach> window) : window_(window) {
    Sums sums;
    for (int back = 0; back < kBuiltinReach; ++back) {
      const LogBar& bar = ago(back);
      const double level = -sums.change;
      sums.change += bar.change;
      sums.change_size += std::abs(bar.change);
      sums.change_squared += bar.change * bar.change;
      sums.change_cubed += bar.change * bar.change * bar.change;
      if (back > 0) sums.change_lagged += bar.change * ago(back - 1).change;
      sums.level += level;
      sums.level_squared += level * level;
      sums.highest = std::max(sums.highest, level + bar.high);
      sums.lowest = std::min(sums.lowest, level + bar.low);
      sums.range += bar.high - bar.low;
      sums.volume += bar.volume;
      sums.signed_volume += bar.change == 0 ? 0 : std::copysign(bar.volume, bar.change);
      sums_[back] = sums;
    }
  }

  [[nodiscard]] const LogBar& ago(int bars) const { return window_[kBuiltinReach - 1 - bars]; }
  [[nodiscard]] const Sums& last(int bars) const { return sums_[bars - 1]; }
  [[nodiscard]] double volatility(int n) const { return std::sqrt(last(n).change_squared / n); }
  [[nodiscard]] double range(int n) const { return last(n).range / n; }
  [[nodiscard]] double volume(int n) const { return last(n).volume / n; }

 private:
  std::span<const LogBar, kBuiltinReach> window_;
  std::array<Sums, kBuiltinReach> sums_;
};

/// (a - b) / (a + b), which lies between -1 and 1 for amounts that are not negative.
double contrast(double a, double b) { return ratio(a - b, a + b); }

double band_position(const Sums& sums, int n) {
  const double mean = sums.level / n;
  return ratio(-mean, std::sqrt(std::max(0.0, sums.level_squared / n - mean * mean)));
}

double channel_position(const Sums& sums) { return contrast(-sums.lowest, sums.highest); }

template <class Emit>
void trend_features(const History& past, Emit& emit) {
  const double volatility = past.volatility(kBuiltinReach);
  for (int lag = 0; lag < 8; ++lag) emit("return_lag_{}", lag, past.ago(lag).change);
  for (const int n : {1, 2, 4, 8, 16, 32, 64}) {
    emit("momentum_{}", n, ratio(past.last(n).change, volatility * std::sqrt(n)));
  }
  for (const int n : {8, 16, 32, 64}) emit("band_{}", n, band_position(past.last(n), n));
  for (const int n : {7, 14, 28}) {
    emit("strength_{}", n, ratio(past.last(n).change, past.last(n).change_size));
  }
  for (const int n : {8, 16, 32, 64}) emit("channel_{}", n, channel_position(past.last(n)));
}

template <class Emit>
void risk_features(const History& past, Emit& emit) {
  const Sums& all = past.last(kBuiltinReach);
  const double volatility = past.volatility(kBuiltinReach);
  for (const int n : {4, 8, 16, 32, 64}) emit("volatility_{}", n, past.volatility(n));
  for (const int n : {4, 16}) {
    emit("volatility_change_{}", n, contrast(past.volatility(n), volatility));
  }
  emit("skew_{}", kBuiltinReach, ratio(all.change_cubed, all.change_squared * volatility));
  emit("autocorrelation_{}", kBuiltinReach, ratio(all.change_lagged, all.change_squared));
}

template <class Emit>
void bar_features(const History& past, Emit& emit) {
  const LogBar& bar = past.ago(0);
  emit("gap", 0, bar.change + bar.open);
  emit("body", 0, -bar.open);
  emit("upper_wick", 0, bar.high - std::max(bar.open, 0.0));
  emit("lower_wick", 0, std::min(bar.open, 0.0) - bar.low);
  emit("close_position", 0, channel_position(past.last(1)));
  for (const int n : {1, 16}) emit("range_{}", n, past.range(n));
  emit("range_change", 0, contrast(past.range(1), past.range(16)));
  for (const int n : {1, 4}) {
    emit("volume_change_{}", n, contrast(past.volume(n), past.volume(16 * n)));
  }
  for (const int n : {16, 64}) {
    emit("volume_balance_{}", n, ratio(past.last(n).signed_volume, past.last(n).volume));
  }
}

template <class Emit>
void calendar_features(std::int64_t time, Emit& emit) {
  const auto angle = [time](std::int64_t period) {
    const std::int64_t elapsed = (time % period + period) % period;
    return 2 * std::numbers::pi * static_cast<double>(elapsed) / static_cast<double>(period);
  };
  emit("day_sin", 0, std::sin(angle(kDay)));
  emit("day_cos", 0, std::cos(angle(kDay)));
  emit("week_sin", 0, std::sin(angle(7 * kDay)));
  emit("week_cos", 0, std::cos(angle(7 * kDay)));
}

/// Calls `emit(name pattern, n, value)` for each feature, so names and values cannot drift apart.
template <class Emit>
void each_feature(const History& past, std::int64_t time, Emit emit) {
  trend_features(past, emit);
  risk_features(past, emit);
  bar_features(past, emit);
  calendar_features(time, emit);
}

}  // namespace

std::vector<float> builtin_features(std::span<const Bar> bars, Range rows) {
  std::vector<float> features(rows.size() * kBuiltinCount);
  const std::int64_t first = rows.begin - (kBuiltinReach - 1);
  std::vector<LogBar> logs(rows.end - first);
  for (std::int64_t row = std::max<std::int64_t>(first, 0); row < rows.end; ++row) {
    logs[row - first] = log_bar(bars[row], bars[std::max<std::int64_t>(row - 1, 0)]);
  }
  auto next = features.begin();
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const History past{std::span(logs).subspan(row - rows.begin).first<kBuiltinReach>()};
    each_feature(past, bars[row].time,
                 [&](const char*, int, double value) { *next++ = static_cast<float>(value); });
  }
  return features;
}

std::vector<std::string> builtin_names() {
  const std::array<LogBar, kBuiltinReach> flat{};
  std::vector<std::string> names;
  each_feature(History(flat), 0, [&](const char* pattern, int n, double) {
    names.push_back(fmt::format(fmt::runtime(pattern), n));
  });
  return names;
}

}  // namespace lockstep
