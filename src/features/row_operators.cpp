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
#include "lockstep/features/series_steps.hpp"

namespace lockstep {
namespace {

using namespace formulas;

template <auto kFunction>
LOCKSTEP_VECTORISED void each_row(const Operands& operands) {
  const auto [x, y, z] = operands.inputs;
  double* const out = operands.out;
  const std::int64_t rows = operands.rows;
  for (std::int64_t row = 0; row < rows; ++row)
    out[row] = of_row<kFunction>(x[row], y[row], z[row]);
}

template <auto kFunction>
constexpr Kernels kEitherDevice{each_row<kFunction>, on_device<RowStep<kFunction>>};

// A GPU's library rounds these functions differently.
inline double logarithm(double x) { return std::log(x); }
inline double exponential(double x) { return std::exp(x); }
inline double power(double x, double y) { return std::pow(x, y); }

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

/// The values of one time that are not missing.
std::vector<double> present_values(const Operands& operands) {
  std::vector<double> values(operands.inputs[0], operands.inputs[0] + operands.rows);
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values;
}

/// The mean, which for equal values is exactly that value.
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
      {"Abs", kEachRow, "x", kEitherDevice<absolute>},
      {"Sign", kEachRow, "x", kEitherDevice<sign>},
      {"Log", kEachRow, "x", {each_row<logarithm>}},
      {"Exp", kEachRow, "x", {each_row<exponential>}},
      {"Sqrt", kEachRow, "x", kEitherDevice<root>},
      {"Neg", kEachRow, "x", kEitherDevice<negative>},
      {"Not", kEachRow, "x", kEitherDevice<opposite>},
      {"Add", kEachRow, "xy", kEitherDevice<add>},
      {"Sub", kEachRow, "xy", kEitherDevice<subtract>},
      {"Mul", kEachRow, "xy", kEitherDevice<multiply>},
      {"Div", kEachRow, "xy", kEitherDevice<divide>},
      {"Power", kEachRow, "xy", {each_row<power>}},
      {"Greater", kEachRow, "xy", kEitherDevice<greater>},
      {"Less", kEachRow, "xy", kEitherDevice<less>},
      {"Gt", kEachRow, "xy", kEitherDevice<is_above>},
      {"Ge", kEachRow, "xy", kEitherDevice<is_at_least>},
      {"Lt", kEachRow, "xy", kEitherDevice<is_below>},
      {"Le", kEachRow, "xy", kEitherDevice<is_at_most>},
      {"Eq", kEachRow, "xy", kEitherDevice<is_equal>},
      {"Ne", kEachRow, "xy", kEitherDevice<is_unequal>},
      {"And", kEachRow, "xy", kEitherDevice<both>},
      {"Or", kEachRow, "xy", kEitherDevice<either>},
      {"If", kEachRow, "cxy", kEitherDevice<choose>},
      {"Minute", kClock, "", {each_row<minute>}},
      {"Hour", kClock, "", {each_row<hour>}},
      {"DayOfWeek", kClock, "", {each_row<day_of_week>}},
      {"DayOfMonth", kClock, "", {each_row<day_of_month>}},
      {"DayOfYear", kClock, "", {each_row<day_of_year>}},
      {"Month", kClock, "", {each_row<month>}},
      {"Year", kClock, "", {each_row<year>}},
      {"CSRank", kAcross, "x", {rank_across}},
      {"CSMean", kAcross, "x", {mean_across}},
      {"CSZScore", kAcross, "x", {score_across}},
      {"GroupRank", kInGroup, "x", {rank_across}},
      {"GroupMean", kInGroup, "x", {mean_across}},
      {"GroupZScore", kInGroup, "x", {score_across}},
      {"ChangeInstrument", kOther, "sx"},
      {"Mask", kOther, "xs"},
      {"Feature", kColumn, "s"},
      {"Builtin", kBuiltin, "s"},
  });
  return all;
}

}  // namespace lockstep
