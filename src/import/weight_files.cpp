#include "lockstep/import/weight_files.hpp"

#include <fmt/format.h>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "symbol_rows.hpp"

namespace lockstep {
namespace {

/// No --leverage is higher, so it also stands for no bound.
constexpr double kLargestBound = 100;

/// A bare date begins where the daily bars of that date do.
std::int64_t start_of(const TableTime& time, const Dataset& data) {
  return time.date && data.calendar().is_daily() ? data.calendar().start_of(*time.date) : time.time;
}

}  // namespace

SymbolTables::Bounds read_bounds(const std::filesystem::path& path, const Dataset& data,
                                 const FormatSettings& formats,
                                 std::vector<std::string>& warnings) {
  Table table(path,
              {symbol_column(),
               {{"min", "minweight", "minimum", "lower", "lowerbound", "low"},
                TableColumn::kNumbers,
                false},
               {{"max", "maxweight", "maximum", "upper", "upperbound", "high"},
                TableColumn::kNumbers,
                false}},
              data.symbol_index(), formats);
  if (!table.has(1) && !table.has(2))
    throw InputError(path.string() + ": it has neither of the columns min and max");
  SymbolTables::Bounds bounds;
  double largest = 0;
  SkippedRows unknown;
  each_symbol(table, data.symbol_index(), unknown, [&](int symbol) {
    const double low = table.fraction(1).value_or(-kLargestBound);
    const double high = table.fraction(2).value_or(kLargestBound);
    if (low > high)
      throw InputError(
          fmt::format("the min of {}, {}, is above its max, {}", quote(table.text(0)), low, high));
    bounds[data.symbols()[symbol].name] = {low, high};
    for (const double size : {std::abs(low), std::abs(high)})
      largest = std::max(largest, size < kLargestBound ? size : 0);
  });
  if (bounds.empty()) throw InputError(path.string() + ": it bounds none of the data's symbols");
  if (largest > 1)
    warnings.push_back(
        fmt::format("{}: a bound of {} is so many times the equity; for a percentage, write {}%",
                    path.string(), largest, largest));
  unknown.tell(path, warnings);
  table.tell_of_unused(warnings);
  return bounds;
}

SymbolTables::BenchmarkWeights read_benchmark_weights(const std::filesystem::path& path,
                                                      const Dataset& data,
                                                      const FormatSettings& formats,
                                                      std::vector<std::string>& warnings) {
  Table table(path,
              {symbol_column(),
               {{"weight", "indexweight", "benchmarkweight", "marketcap"}},
               {{"time"}, TableColumn::kTimes, false}},
              data.symbol_index(), formats);
  SymbolTables::BenchmarkWeights all;
  SkippedRows unknown;
  table.each_row([&] {
    const std::optional<int> symbol = data.symbol_index().find(table.text(0));
    if (!symbol) return unknown.add(table, unknown_symbol(table.text(0)));
    const double weight = table.fraction(1).value_or(NAN);
    if (std::isnan(weight)) return unknown.add(table, "its weight is blank");
    if (weight < 0)
      throw InputError(fmt::format("the weight of {} is below 0", quote(table.text(0))));
    const std::optional<TableTime> time = table.time(2);
    if (table.has(2) && !time) throw InputError("the time is blank");
    if (weight > 0 && !all[time ? start_of(*time, data) : kAllTimes.begin]
                           .emplace(data.symbols()[*symbol].name, weight)
                           .second)
      throw InputError(
          fmt::format("a duplicate row: {} already has a weight", quote(table.text(0))));
  });
  if (all.empty())
    throw InputError(path.string() + ": it gives none of the data's symbols a weight");
  unknown.tell(path, warnings);
  table.tell_of_unused(warnings);
  std::int64_t first = kAllTimes.end;
  for (const Symbol& symbol : data.symbols()) {
    if (data.has_time())
      first = std::min(first, data.times({symbol.rows.begin, symbol.rows.begin + 1})[0]);
  }
  if (all.begin()->first > first)
    warnings.push_back(
        fmt::format("{}: it begins at {}, and until then the benchmark has equal weights",
                    path.string(), format_time(all.begin()->first)));
  return all;
}

}  // namespace lockstep
