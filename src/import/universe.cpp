#include "lockstep/import/universe.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include "lockstep/core/text.hpp"
#include "symbol_rows.hpp"
#include "symbol_times.hpp"

namespace lockstep {
namespace {

std::vector<TableColumn> universe_columns() {
  return {
      symbol_column(),
      {split_list("start startdate starttime from fromdate begin added dateadded entry entrydate "
                  "indate datein validfrom since first firstdate",
                  ' '),
       TableColumn::kTimes},
      {split_list("end enddate endtime to todate until removed dateremoved thru thrudate through "
                  "exit exitdate outdate dateout validto validuntil ending last lastdate",
                  ' '),
       TableColumn::kTimes, false}};
}

SymbolTimes times_of(const Series& series) {
  std::vector<std::int64_t> stamps(series.bars.size());
  std::ranges::transform(series.bars, stamps.begin(), &Bar::time);
  const bool is_daily = spans_days(bar_length(stamps).value_or(0));
  return {std::move(stamps), series.utc_offsets, is_daily};
}

/// The first time after a date, or after a time.
TableTime just_after(const TableTime& time) {
  return time.date ? TableTime{time.time + kDay, *time.date + 1} : TableTime{time.time + 1};
}

/// Marks a market's bars, a row of the file at a time.
class SpanMarker {
 public:
  SpanMarker(const UniverseFile& file, Market& market) : file_(file), market_(market) {
    for (Series& series : market.series) {
      symbols_.add(series.symbol);
      series.eligible.assign(series.bars.size(), std::byte{0});
    }
    table_ = open_beside_bars(file.path, universe_columns(), symbols_, file.formats);
  }

  void mark(std::vector<std::string>& warnings) {
    table_->each_row([&] { add_row(); });
    for (const auto& [title, acts_as_end] : untitled_ends_) {
      if (acts_as_end)
        throw InputError(fmt::format(
            "{}: no column is titled end, so no symbol would ever leave, but {} has times "
            "after each start; title it end, or take it out",
            file_.path.string(), quote(title)));
    }
    unknown_.tell(file_.path, warnings);
    repeated_.tell(file_.path, warnings);
    table_->tell_of_unused(warnings);
    const auto resumed = std::ranges::find_if(
        days_after_ends_, [&](const auto& day) { return starts_.contains(day); });
    if (file_.end.empty() && resumed != days_after_ends_.end())
      warnings.push_back(fmt::format(
          "{}: a span of {} starts the day after its last one ended, so it is out for that day; "
          "if each end is the last day in, pass --universe-end inclusive",
          file_.path.string(), quote(market_.series[resumed->first].symbol)));
  }

 private:
  void add_row() {
    const std::optional<TableTime> start = table_->time(1);
    std::optional<TableTime> end = table_->time(2);
    if (start && end && end->time < start->time) throw InputError("the end comes before the start");
    if (start && !table_->has(2)) {
      for (const auto& [title, time] : table_->other_times())
        untitled_ends_.try_emplace(title, true).first->second &= time > start->time - kDay;
    }
    const std::optional<int> symbol = symbols_.find(table_->text(0));
    if (!symbol)
      return unknown_.add(*table_,
                          unknown_symbol(table_->text(0)) + ", so results are of the others alone");
    if (start && start->date) starts_.emplace(*symbol, *start->date);
    if (end && end->date) days_after_ends_.emplace(*symbol, *end->date + 1);
    if (end && file_.end == "inclusive") end = just_after(*end);
    Series& series = market_.series[*symbol];
    if (!listed_.contains(*symbol)) listed_.emplace(*symbol, times_of(series));
    const SymbolTimes& times = listed_.at(*symbol);
    const std::span span =
        std::span(series.eligible).first(end ? times.first_from(*end) : series.bars.size());
    const std::span own =
        span.subspan(std::min<std::size_t>(start ? times.first_from(*start) : 0, span.size()));
    if (std::ranges::count(own, std::byte{1}) > 0)
      repeated_.add(*table_,
                    fmt::format("this span of {} is a duplicate of, or overlaps, an earlier one",
                                quote(series.symbol)));
    std::ranges::fill(own, std::byte{1});
  }

  const UniverseFile& file_;
  Market& market_;
  SymbolIndex symbols_;
  std::unique_ptr<Table> table_;
  SkippedRows unknown_;
  SkippedRows repeated_;
  std::map<int, SymbolTimes> listed_;
  /// By the title of an unused column: whether all its values are times from their row's start on.
  std::map<std::string, bool> untitled_ends_;
  // Pairs of a symbol and a date.
  std::set<std::pair<int, std::int64_t>> starts_;
  std::set<std::pair<int, std::int64_t>> days_after_ends_;
};

}  // namespace

std::string add_universe(const UniverseFile& file, Market& market,
                         std::vector<std::string>& warnings) {
  SpanMarker(file, market).mark(warnings);
  std::array<std::int64_t, 3> counts{};  // Eligible bars, all bars, and symbols that have some.
  for (const Series& series : market.series) {
    const std::int64_t own = std::ranges::count(series.eligible, std::byte{1});
    counts = {counts[0] + own, counts[1] + std::ssize(series.bars), counts[2] + (own > 0 ? 1 : 0)};
  }
  if (counts[0] == 0) throw InputError(file.path.string() + ": no bar lies in any of its spans");
  return fmt::format("universe  {} of {} bars are eligible, in {} of {} symbols\n", counts[0],
                     counts[1], counts[2], market.series.size());
}

std::vector<std::byte> read_universe(const UniverseFile& file, const Dataset& data,
                                     std::vector<std::string>& warnings) {
  if (!data.has_time()) throw InputError(data.name() + ": --universe needs /time, and it has none");
  Market market;
  for (const auto& [name, rows] : data.symbols()) {
    Series& series = market.series.emplace_back(Series{.symbol = name});
    for (const std::int64_t time : data.times(rows)) series.bars.push_back({time});
    std::ranges::copy(data.utc_offsets(rows), std::back_inserter(series.utc_offsets));
  }
  add_universe(file, market, warnings);
  std::vector<std::byte> eligible;
  for (const Series& series : market.series)
    std::ranges::copy(series.eligible, std::back_inserter(eligible));
  return eligible;
}

}  // namespace lockstep
