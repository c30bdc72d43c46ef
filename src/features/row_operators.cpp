// The operators that have no window: on each row, on its time, and across symbols.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <vector>

#include "lockstep/core/portable.hpp"
#include "lockstep/data/timeline.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/features/operators.hpp"

namespace lockstep {
namespace {

template <auto kFunction>
LOCKSTEP_VECTORISED void each_row(const Operands& operands) {
  const auto [x, y, z] = operands.inputs;
  double* const out = operands.out;
  const std::int64_t rows = operands.rows;
  for (std::int64_t row = 0; row < rows; ++row) {
    double value = 0;
    if constexpr (std::is_invocable_v<decltype(kFunction), double>) {
      value = kFunction(x[row]);
    } else if constexpr (std::is_invocable_v<decltype(kFunction), double, double>) {
      value = kFunction(x[row], y[row]);
    } else {
      value = kFunction(x[row], y[row], z[row]);
    }
    out[row] = std::abs(value) < HUGE_VAL ? value : NAN;
  }
}

constexpr double truth(bool holds) { return holds ? 1 : 0; }
/// `value`, unless x or y is missing.
inline double given(double x, double y, double value) {
  return std::isunordered(x, y) ? NAN : value;
}

// clang-format off
inline double absolute(double x) { return std::abs(x); }
inline double sign(double x) { return given(x, x, truth(x > 0) - truth(x < 0)); }
inline double logarithm(double x) { return std::log(x); }
inline double exponential(double x) { return std::exp(x); }
inline double root(double x) { return std::sqrt(x); }
inline double negative(double x) { return -x; }
inline double opposite(double x) { return given(x, x, truth(x == 0)); }
inline double add(double x, double y) { return x + y; }
inline double subtract(double x, double y) { return x - y; }
inline double multiply(double x, double y) { return x * y; }
inline double divide(double x, double y) { return x / y; }
inline double power(double x, double y) { return std::pow(x, y); }
inline double greater(double x, double y) { return given(x, y, x > y ? x : y); }
inline double less(double x, double y) { return given(x, y, x < y ? x : y); }
inline double is_above(double x, double y) { return truth(x > y); }
inline double is_at_least(double x, double y) { return truth(x >= y); }
inline double is_below(double x, double y) { return truth(x < y); }
inline double is_at_most(double x, double y) { return truth(x <= y); }
inline double is_equal(double x, double y) { return truth(x == y); }
inline double is_unequal(double x, double y) { return truth(x != y); }
inline double both(double x, double y) { return given(x, y, truth(x != 0) * truth(y != 0)); }
inline double either(double x, double y) { return given(x, y, truth(std::abs(x) + std::abs(y) > 0)); }
inline double choose(double c, double x, double y) { return given(c, c, c != 0 ? x : y); }
// clang-format on

std::chrono::sys_days day_at(double minutes) {
  return std::chrono::sys_days(
      std::chrono::days(day_of(static_cast<std::int64_t>(minutes) * kMinute)));
}
std::chrono::year_month_day date_at(double minutes) { return day_at(minutes); }

double minute(double minutes) { return minutes - 60 * std::floor(minutes / 60); }
double hour(double minutes) { return std::floor(minutes / 60) - 24 * std::floor(minutes / 1440); }
double day_of_week(double minutes) {
  return weekday_of(day_at(minutes).time_since_epoch().count());
}
double day_of_month(double minutes) { return static_cast<unsigned>(date_at(minutes).day()); }
double month(double minutes) { return static_cast<unsigned>(date_at(minutes).month()); }
double year(double minutes) { return static_cast<int>(date_at(minutes).year()); }
double day_of_year(double minutes) {
  const std::chrono::sys_days first = date_at(minutes).year() / 1 / 1;
  return static_cast<double>((day_at(minutes) - first).count() + 1);
}

/// Those of one time that are not missing.
std::vector<double> present_values(const Operands& operands) {
  std::vector<double> values(operands.inputs[0], operands.inputs[0] + operands.rows);
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values;
}

/// That of equal values is that value exactly.
double mean_of(const std::vector<double>& values) {
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  if (!std::isfinite(mean)) return NAN;
  const auto [least, most] = std::ranges::minmax(values);
  return std::clamp(mean, least, most);
}

void rank_across(const Operands& operands) {
  const std::vector<double> ranks = average_ranks(present_values(operands));
  auto next = ranks.begin();
  std::transform(operands.inputs[0], operands.inputs[0] + operands.rows, operands.out,
                 [&](double value) {
                   return std::isnan(value) ? value : *next++ / static_cast<double>(ranks.size());
                 });
}

void mean_across(const Operands& operands) {
  std::fill_n(operands.out, operands.rows, mean_of(present_values(operands)));
}

void score_across(const Operands& operands) {
  const std::vector<double> values = present_values(operands);
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double deviation = std::sqrt(squares / (static_cast<double>(values.size()) - 1));
  std::transform(
      operands.inputs[0], operands.inputs[0] + operands.rows, operands.out,
      [&](double value) { return std::isnormal(deviation) ? (value - mean) / deviation : NAN; });
}

}  // namespace

std::span<const Operator> row_operators() {
  using enum Operator::Kind;
  static const auto all = std::to_array<Operator>({
      {"Abs", kEachRow, "x", each_row<absolute>},
      {"Sign", kEachRow, "x", each_row<sign>},
      {"Log", kEachRow, "x", each_row<logarithm>},
      {"Exp", kEachRow, "x", each_row<exponential>},
      {"Sqrt", kEachRow, "x", each_row<root>},
      {"Neg", kEachRow, "x", each_row<negative>},
      {"Not", kEachRow, "x", each_row<opposite>},
      {"Add", kEachRow, "xy", each_row<add>},
      {"Sub", kEachRow, "xy", each_row<subtract>},
      {"Mul", kEachRow, "xy", each_row<multiply>},
      {"Div", kEachRow, "xy", each_row<divide>},
      {"Power", kEachRow, "xy", each_row<power>},
      {"Greater", kEachRow, "xy", each_row<greater>},
      {"Less", kEachRow, "xy", each_row<less>},
      {"Gt", kEachRow, "xy", each_row<is_above>},
      {"Ge", kEachRow, "xy", each_row<is_at_least>},
      {"Lt", kEachRow, "xy", each_row<is_below>},
      {"Le", kEachRow, "xy", each_row<is_at_most>},
      {"Eq", kEachRow, "xy", each_row<is_equal>},
      {"Ne", kEachRow, "xy", each_row<is_unequal>},
      {"And", kEachRow, "xy", each_row<both>},
      {"Or", kEachRow, "xy", each_row<either>},
      {"If", kEachRow, "cxy", each_row<choose>},
      {"Minute", kClock, "", each_row<minute>},
      {"Hour", kClock, "", each_row<hour>},
      {"DayOfWeek", kClock, "", each_row<day_of_week>},
      {"DayOfMonth", kClock, "", each_row<day_of_month>},
      {"DayOfYear", kClock, "", each_row<day_of_year>},
      {"Month", kClock, "", each_row<month>},
      {"Year", kClock, "", each_row<year>},
      {"CSRank", kAcross, "x", rank_across},
      {"CSMean", kAcross, "x", mean_across},
      {"CSZScore", kAcross, "x", score_across},
      {"GroupRank", kInGroup, "x", rank_across},
      {"GroupMean", kInGroup, "x", mean_across},
      {"GroupZScore", kInGroup, "x", score_across},
      {"ChangeInstrument", kOther, "sx"},
      {"Mask", kOther, "xs"},
      {"Feature", kColumn, "s"},
      {"Builtin", kBuiltin, "s"},
  });
  return all;
}

}  // namespace lockstep
