#include "lockstep/import/centuries.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>
#include "lockstep/import/time_reader.hpp"

namespace lockstep {
namespace {

struct DatedRow {
  std::int64_t line = 0;
  double year = 0;  ///< With its fraction, as it was first read.
  int centuries_back = 0;

  [[nodiscard]] double true_year() const { return year - 100 * centuries_back; }
};

bool is_in_order(std::span<const DatedRow> rows) {
  return std::ranges::is_sorted(rows, std::less(), &DatedRow::true_year) ||
         std::ranges::is_sorted(rows, std::greater(), &DatedRow::true_year);
}

/// Takes each step of over 50 years for a turn of the century, if that puts the rows in order. The
/// newest row stays. Returns whether they are in order.
bool run_on(std::span<DatedRow> rows) {
  if (is_in_order(rows)) return true;
  for (std::size_t i = 1; i < rows.size(); ++i)
    rows[i].centuries_back = rows[i - 1].centuries_back +
                             static_cast<int>(std::lround((rows[i].year - rows[i - 1].year) / 100));
  const bool fits = is_in_order(rows);
  const int newest = std::ranges::max(rows, {}, &DatedRow::true_year).centuries_back;
  for (DatedRow& row : rows) row.centuries_back = fits ? row.centuries_back - newest : 0;
  return fits;
}

/// A symbol whose own years do not turn goes back a century, if it then lies among those that do.
void join_turned_symbols(std::span<const std::span<DatedRow>> symbols) {
  double first = HUGE_VAL;
  double last = -HUGE_VAL;
  for (const std::span<DatedRow> rows : symbols) {
    if (rows.front().centuries_back == rows.back().centuries_back) continue;
    first = std::min({first, rows.front().true_year(), rows.back().true_year()});
    last = std::max({last, rows.front().true_year(), rows.back().true_year()});
  }
  for (const std::span<DatedRow> rows : symbols) {
    const auto [low, high] = std::minmax({rows.front().true_year(), rows.back().true_year()});
    if (low <= last || high - 100 < first || low - 100 > last) continue;
    for (DatedRow& row : rows) row.centuries_back = 1;
  }
}

}  // namespace

std::map<std::int64_t, int> find_centuries(const TextFile& file, const Dialect& dialect) {
  const Columns& columns = dialect.columns[0];
  TimeReader times(dialect.time_format);
  std::vector<DatedRow> rows;
  std::vector<std::size_t> starts;  // Of the stretches of one symbol's rows.
  std::string symbol;
  dialect.each_row(file, [&](std::int64_t line, const Fields& fields) {
    const std::optional<Stamp> stamp = times.read(fields[columns.of[kTime]]);
    if (!stamp) return true;
    if (std::exchange(symbol, cell(fields, columns.of[kSymbol])) != symbol || rows.empty())
      starts.push_back(rows.size());
    rows.push_back({line, static_cast<double>(day_of(stamp->time + stamp->offset) * kDay) / kYear});
    return true;
  });
  if (!run_on(rows)) {
    starts.push_back(rows.size());
    std::vector<std::span<DatedRow>> symbols;
    for (std::size_t i = 1; i < starts.size(); ++i)
      run_on(symbols.emplace_back(&rows[starts[i - 1]], starts[i] - starts[i - 1]));
    join_turned_symbols(symbols);
  }
  std::map<std::int64_t, int> centuries;
  for (int before = 0; const DatedRow& row : rows) {
    if (std::exchange(before, row.centuries_back) != row.centuries_back)
      centuries[row.line] = row.centuries_back;
  }
  return centuries;
}

}  // namespace lockstep
