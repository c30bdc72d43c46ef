#include "lockstep/import/symbol_files.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include <ranges>
#include <regex>
#include <set>
#include "lockstep/core/text.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/import/cash_rates.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/table.hpp"
#include "lockstep/import/titles.hpp"
#include "lockstep/import/weight_files.hpp"
#include "symbol_rows.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

/// None for a blank.
std::optional<bool> read_truth(const std::string& text, const char* name) {
  if (is_blank(text)) return std::nullopt;
  const auto is_among = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return boost::iequals(text, word); });
  };
  if (is_among({"false", "f", "no", "n", "0", "0.0", "0,0"})) return false;
  if (is_among({"true", "t", "yes", "y", "1", "1.0", "1,0"})) return true;
  throw InputError(fmt::format("{} must be true or false, not {}", name, quote(text)));
}

/// Whether a column of this title holds numbers of shares. pandas titles one that has no name 0.
bool counts_shares(const std::string& title) {
  static const std::regex count(
      "0?|(net|current|total|no|num|number)?(of)?(shares?|quantity|qty|units|contracts|positions?|"
      "holdings?)(held|owned|size)?|size|held");
  return std::regex_match(plain_title(title), count) && !has_currency(title) &&
         title.find('%') == std::string::npos;
}

enum class Seen { kUnseen, kWarmUp, kTrained };

/// Reads the column `seen`, as `predict` writes it.
Seen read_seen(const std::string& text) {
  if (boost::iequals(text, "unseen")) return Seen::kUnseen;
  if (boost::iequals(text, "warmup")) return Seen::kWarmUp;
  if (boost::iequals(text, "trained")) return Seen::kTrained;
  return read_truth(text, "seen, unless it is trained, unseen or warmup,").value_or(false)
             ? Seen::kTrained
             : Seen::kUnseen;
}

/// One symbol's times, for finding those that a file names.
class SymbolTimes {
 public:
  explicit SymbolTimes(SharedArray<std::int64_t> stamps, bool is_daily)
      : stamps_(std::move(stamps)),
        hour_(is_daily ? std::optional(usual_hour(stamps_)) : std::nullopt) {}

  /// The first bar at or after a time. A daily bar goes by its date, where the time is a bare date.
  [[nodiscard]] std::int64_t first_from(const TableTime& time) const {
    if (!hour_ || !time.date) return std::ranges::lower_bound(stamps_, time.time) - stamps_.begin();
    const auto date = [&](std::int64_t stamp) { return nearest_date(stamp, *hour_); };
    return std::ranges::lower_bound(stamps_, *time.date, {}, date) - stamps_.begin();
  }

  std::optional<std::int64_t> find(const TableTime& time) {
    const auto is_at = [&](std::int64_t bar) {
      return bar < std::ssize(stamps_) && stamps_[bar] == time.time;
    };
    // Files mostly go on from bar to bar.
    if (!is_at(next_)) next_ = first_from({time.time});
    if (is_at(next_)) return next_++;
    next_ = first_from(time);
    const bool has_date = hour_ && time.date && next_ < std::ssize(stamps_) &&
                          nearest_date(stamps_[next_], *hour_) == *time.date;
    return has_date ? std::optional(next_++) : std::nullopt;
  }

 private:
  SharedArray<std::int64_t> stamps_;
  std::optional<std::int64_t> hour_;
  std::int64_t next_ = 0;
};

SymbolTimes times_of(const Series& series) {
  std::vector<std::int64_t> stamps(series.bars.size());
  std::ranges::transform(series.bars, stamps.begin(), &Bar::time);
  const bool is_daily = spans_days(bar_length(stamps).value_or(0));
  return SymbolTimes(std::move(stamps), is_daily);
}

/// Adds the signal of the table's row in hand, which is for one row of the data set. `folds`
/// numbers the folds' names.
void add_signal(const Table& table, const Dataset& data, const SymbolRows& bar, double signal,
                double most, SignalFile& file, std::map<std::string, std::int16_t>& folds) {
  const Seen seen = read_seen(table.text(4));
  if (seen == Seen::kWarmUp) return;
  if (std::abs(signal) > most)
    throw InputError(
        fmt::format("the signal {} is past {}; under --portfolio separate it is the target "
                    "exposure, under weights a share of equity, and with --signals-are returns a "
                    "fraction, but top, long-short and optimise take any score",
                    signal, most));
  file.signals[bar.rows.begin] = signal;
  file.has_leak = file.has_leak || read_truth(table.text(5), "leak").value_or(false);
  if (seen == Seen::kTrained) {
    const std::int64_t time = data.aligned_times(bar)[0];
    const Range before = file.trained.value_or(Range{time, time});
    file.trained = {std::min(before.begin, time), std::max(before.end, time + 1)};
  }
  if (!table.has(3)) return;
  if (is_blank(table.text(3))) throw InputError("the fold is blank");
  file.folds[bar.rows.begin] = folds.emplace(table.text(3), folds.size()).first->second;
  if (folds.size() > kMaxFolds)
    throw InputError(fmt::format("more than the limit of {} folds", kMaxFolds));
}

std::unique_ptr<Table> open_universe(const fs::path& path, const SymbolIndex& symbols,
                                     const FormatSettings& formats) {
  const std::vector<TableColumn> columns{
      symbol_column(),
      {{"start", "startdate", "starttime", "from", "begin", "added", "dateadded"},
       TableColumn::kTimes},
      {{"end", "enddate", "endtime", "to", "until", "removed", "dateremoved"},
       TableColumn::kTimes,
       false}};
  return open_beside_bars(path, columns, symbols, formats);
}

}  // namespace

std::string add_universe(const fs::path& path, const FormatSettings& formats, Market& market,
                         Warnings& warnings) {
  SymbolIndex symbols;
  for (Series& series : market.series) {
    symbols.add(series.symbol);
    series.eligible.assign(series.bars.size(), std::byte{0});
  }
  const std::unique_ptr<Table> table = open_universe(path, symbols, formats);
  SkippedRows unknown;
  SkippedRows repeated;
  std::map<int, SymbolTimes> listed;
  table->each_row([&] {
    const std::optional<TableTime> start = table->time(1);
    const std::optional<TableTime> end = table->time(2);
    if (start && end && end->time < start->time) throw InputError("the end comes before the start");
    const std::optional<int> symbol = symbols.find(table->text(0));
    if (!symbol)
      return unknown.add(*table,
                         unknown_symbol(table->text(0)) + ", so results are of the others alone");
    Series& series = market.series[*symbol];
    if (!listed.contains(*symbol)) listed.emplace(*symbol, times_of(series));
    const SymbolTimes& times = listed.at(*symbol);
    const std::span span =
        std::span(series.eligible).first(end ? times.first_from(*end) : series.bars.size());
    const std::span own =
        span.subspan(std::min<std::size_t>(start ? times.first_from(*start) : 0, span.size()));
    if (std::ranges::count(own, std::byte{1}) > 0)
      repeated.add(*table,
                   fmt::format("this span of {} is a duplicate of, or overlaps, an earlier one",
                               quote(series.symbol)));
    std::ranges::fill(own, std::byte{1});
  });
  unknown.tell(path, warnings);
  repeated.tell(path, warnings);
  table->tell_of_unused(warnings);
  std::array<std::int64_t, 3> counts{};  // Eligible bars, all bars, and symbols that have some.
  for (const Series& series : market.series) {
    const std::int64_t own = std::ranges::count(series.eligible, std::byte{1});
    counts = {counts[0] + own, counts[1] + std::ssize(series.bars), counts[2] + (own > 0 ? 1 : 0)};
  }
  if (counts[0] == 0) throw InputError(path.string() + ": no bar lies in any of its spans");
  return fmt::format("universe  {} of {} bars are eligible, in {} of {} symbols\n", counts[0],
                     counts[1], counts[2], market.series.size());
}

std::vector<std::byte> read_universe(const fs::path& path, const Dataset& data,
                                     const FormatSettings& formats, Warnings& warnings) {
  if (!data.has_time()) throw InputError(data.name() + ": --universe needs /time, and it has none");
  Market market;
  for (const auto& [name, rows] : data.symbols()) {
    Series& series = market.series.emplace_back(Series{.symbol = name});
    for (const std::int64_t time : data.times(rows)) series.bars.push_back({time});
  }
  add_universe(path, formats, market, warnings);
  std::vector<std::byte> eligible;
  for (const Series& series : market.series)
    std::ranges::copy(series.eligible, std::back_inserter(eligible));
  return eligible;
}

SymbolTables::Costs read_costs(const fs::path& path, const Dataset& data,
                               const FormatSettings& formats, Warnings& warnings) {
  Table table(path,
              {symbol_column(),
               {{"fee", "takerfee", "fees", "commission"}, TableColumn::kNumbers, false},
               {{"maker_fee", "makerfee"}, TableColumn::kNumbers, false},
               {{"spread"}, TableColumn::kNumbers, false},
               {{"borrow_rate", "borrowrate", "borrow", "borrowfee"}, TableColumn::kNumbers, false},
               {{"shortable"}, TableColumn::kWords, false},
               {{"sell_fee", "sellfee"}, TableColumn::kNumbers, false},
               {{"margined"}, TableColumn::kWords, false}},
              data.symbol_index(), formats);
  if (std::ranges::none_of(std::views::iota(1, 8), [&](int column) { return table.has(column); }))
    throw InputError(path.string() +
                     ": it has none of the columns fee, maker_fee, sell_fee, spread, borrow_rate, "
                     "shortable and margined");
  const auto within = [&](std::size_t column, const char* name, double least, double most) {
    const std::optional<double> value = table.number(column);
    if (!value || (*value >= least && *value <= most)) return value;
    throw InputError(fmt::format("the {} is {}; it must be a fraction from {} to {}", name, *value,
                                 least, most));
  };
  SymbolTables::Costs costs;
  SkippedRows unknown;
  each_symbol(table, data.symbol_index(), &unknown, [&](int symbol) {
    costs[data.symbols()[symbol].name] = {within(1, "fee", 0, 0.1),
                                          within(2, "maker_fee", -0.1, 0.1),
                                          within(3, "spread", 0, 0.1),
                                          within(4, "borrow_rate", 0, 10),
                                          read_truth(table.text(5), "shortable").value_or(true),
                                          within(6, "sell_fee", 0, 0.1),
                                          read_truth(table.text(7), "margined")};
  });
  unknown.tell(path, warnings);
  table.tell_of_unused(warnings);
  return costs;
}

SymbolTables::Groups read_groups(const fs::path& path, std::span<const std::string> names,
                                 const FormatSettings& formats, Warnings& warnings) {
  SymbolIndex symbols;
  for (const std::string& name : names) symbols.add(name);
  Table table(
      path, {symbol_column(), {{"group", "sector", "gicssector", "industry"}, TableColumn::kWords}},
      symbols, {.encoding = formats.encoding});
  SymbolTables::Groups groups;
  SkippedRows unknown;
  each_symbol(table, symbols, &unknown, [&](int symbol) {
    if (!table.text(1).empty()) groups[names[symbol]] = boost::to_lower_copy(table.text(1));
  });
  unknown.tell(path, warnings);
  table.tell_of_unused(warnings);
  if (groups.empty()) throw InputError(path.string() + ": it gives none of the symbols a group");
  if (groups.size() < names.size()) {
    const auto first = std::ranges::find_if(
        names, [&](const std::string& name) { return !groups.contains(name); });
    warnings.push_back(
        fmt::format("{}: symbols that it gives no group, such as {}, form one together: {} in all",
                    path.string(), quote(*first), names.size() - groups.size()));
  }
  std::map<std::string, int> sizes;
  for (const auto& [symbol, group] : groups) ++sizes[group];
  std::vector<std::string> lone;
  for (const auto& [group, size] : sizes) {
    if (size == 1) lone.push_back(quote(group));
  }
  if (!lone.empty())
    warnings.push_back(fmt::format(
        "{}: these groups have one symbol, which is thus compared with itself alone: {}",
        path.string(), first_few(lone)));
  return groups;
}

std::string add_groups(const fs::path& path, const FormatSettings& formats, Market& market,
                       Warnings& warnings) {
  std::vector<std::string> names;
  for (const Series& series : market.series) names.push_back(series.symbol);
  SymbolTables::Groups groups = read_groups(path, names, formats, warnings);
  std::set<std::string> distinct;
  for (Series& series : market.series) distinct.insert(series.group.emplace(groups[series.symbol]));
  return fmt::format("groups    {}, of {} symbols\n", distinct.size(), names.size());
}

SymbolTables add_symbol_files(SymbolTables tables, const SymbolFiles& files, const Dataset& data,
                              const FormatSettings& formats, Warnings& warnings) {
  std::vector<std::string> names;
  for (const Symbol& symbol : data.symbols()) names.push_back(symbol.name);
  if (!files.costs.empty() && tables.costs.empty())
    tables.costs = read_costs(files.costs, data, formats, warnings);
  if (!files.bounds.empty() && tables.bounds.empty())
    tables.bounds = read_bounds(files.bounds, data, formats, warnings);
  if (!files.benchmark_weights.empty() && tables.benchmark_weights.empty())
    tables.benchmark_weights =
        read_benchmark_weights(files.benchmark_weights, data, formats, warnings);
  if (!files.cash_rate.empty() && tables.cash_rates.empty())
    tables.cash_rates = read_cash_rates(files.cash_rate, data, formats, warnings);
  for (const std::string& file : files.groups) {
    if (!file.empty() && !tables.groups.contains(file))
      tables.groups[file] = read_groups(file, names, formats, warnings);
  }
  return tables;
}

std::vector<double> read_holdings(const fs::path& path, const Dataset& data,
                                  const FormatSettings& formats, Warnings& warnings) {
  Table table(path, {symbol_column(), {{"shares", "quantity", "qty", "position", "units"}}},
              data.symbol_index(), formats);
  if (!table.has(0))
    throw InputError(path.string() +
                     ": the file is empty, as a failed export leaves it; for no holdings, give its "
                     "header alone, or only --cash");
  if (!counts_shares(table.title(1)))
    throw InputError(
        fmt::format("{}: its column {} does not look like a number of shares, and values or "
                    "weights would give wrong orders; if it is one, title it shares",
                    path.string(), quote(table.title(1))));
  std::vector<double> shares(data.symbols().size());
  each_symbol(table, data.symbol_index(), nullptr, [&](int symbol) {
    const std::optional<double> held = table.number(1);
    if (!held) throw InputError(fmt::format("the shares of {} are blank", quote(table.text(0))));
    if (has_currency(table.text(1)) || table.text(1).ends_with('%'))
      throw InputError(
          fmt::format("{} is a value or a weight, and the holdings must be numbers of shares",
                      quote(table.text(1))));
    shares[symbol] = *held;
  });
  table.tell_of_unused(warnings);
  return shares;
}

SignalFile read_signals(const fs::path& path, const Dataset& data, const FormatSettings& formats,
                        double most, Warnings& warnings) {
  Table table(path,
              {{{"time"}, TableColumn::kTimes},
               {{"symbol"}, TableColumn::kSymbols, data.symbols().size() > 1},
               {{"signal", "score", "prediction", "pred", "weight", "factor", "alpha"}},
               {{"fold"}, TableColumn::kNumbers, false},
               {{"seen"}, TableColumn::kWords, false},
               {{"leak"}, TableColumn::kWords, false}},
              data.symbol_index(), formats);
  SignalFile file{std::vector<double>(data.rows(), NAN),
                  std::vector<std::int16_t>(table.has(3) ? data.rows() : 0, -1)};
  std::vector<bool> is_given(data.rows());
  std::vector<std::optional<SymbolTimes>> times(data.symbols().size());
  std::map<std::string, std::int16_t> folds;
  table.each_row([&] {
    const std::optional<int> symbol = table.has(1) ? data.symbol_index().find(table.text(1)) : 0;
    if (!symbol) throw InputError(unknown_symbol(table.text(1)));
    const auto& [name, rows] = data.symbols()[*symbol];
    const TableTime time = table.time(0).value_or(TableTime());
    const std::optional<double> signal = table.number(2);
    std::optional<SymbolTimes>& own = times[*symbol];
    const auto bar =
        (own ? *own : own.emplace(data.times(rows), data.calendar().is_daily())).find(time);
    // A full grid of times and symbols is blank where there are no bars.
    if (!bar && !signal) return;
    if (!bar)
      throw InputError(
          fmt::format("{} has no bar at {}; see --timezone and --time-format if it should",
                      quote(name), format_time(time.time)));
    const std::int64_t row = rows.begin + *bar;
    if (is_given[row])
      throw InputError(fmt::format("a duplicate row: {} already has one for {}", quote(name),
                                   format_time(time.time)));
    is_given[row] = true;
    if (signal) add_signal(table, data, {*symbol, {row, row + 1}}, *signal, most, file, folds);
  });
  if (std::ranges::all_of(file.signals, [](double signal) { return std::isnan(signal); }))
    throw InputError(path.string() + ": it has no signals");
  table.tell_of_unused(warnings, std::array{std::string("outcome")});
  return file;
}

}  // namespace lockstep
