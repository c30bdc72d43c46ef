#include "lockstep/import/signal_files.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <map>
#include "lockstep/core/text.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/titles.hpp"
#include "symbol_rows.hpp"
#include "symbol_times.hpp"

namespace lockstep {
namespace {

/// A wide file has its symbols' columns from `kFirstWide` on.
enum SignalColumn : std::size_t { kWhen, kWhich, kSignal, kFold, kSeen, kLeak, kFirstWide };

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

/// The last instant of each of these midnights' dates, for bars shorter than a day. A date with no
/// zone ends when it does for the last symbol, by the clocks of its own file.
std::vector<std::int64_t> ends_of_days(const std::map<std::int64_t, TableTime>& midnights,
                                       const Dataset& data) {
  std::vector<std::int64_t> least_offsets(midnights.size(), data.has_utc_offsets() ? kDay : 0);
  for (const Symbol& symbol : data.symbols()) {
    if (!data.has_utc_offsets()) break;
    const SharedArray<std::int64_t> stamps = data.times(symbol.rows);
    const SharedArray<double> offsets = data.utc_offsets(symbol.rows);
    for (auto least = least_offsets.begin(); const auto& [time, own] : midnights) {
      const auto bar = std::max<std::ptrdiff_t>(
                           std::ranges::lower_bound(stamps, time + kDay) - stamps.begin(), 1) -
                       1;
      *least = std::min<std::int64_t>(*least, std::llround(offsets[bar]) * kSecond);
      ++least;
    }
  }
  std::vector<std::int64_t> ends;
  for (const auto& [time, own] : midnights)
    ends.push_back(time + kDay - 1 - (time % kDay == 0 ? least_offsets[ends.size()] : 0));
  return ends;
}

/// For --signal-times as-of: the aligned time that each of a file's times stands for. Of several
/// that stand for one, the latest counts, or past the data's end the first. The others are left
/// out.
std::map<std::int64_t, std::int64_t> match_as_of(const std::map<std::int64_t, TableTime>& given,
                                                 const Dataset& data) {
  const SharedArray<std::int64_t> stamps = union_of_times(
      data.symbols().size(), [&](int symbol) { return data.times(data.symbols()[symbol].rows); });
  const SharedArray<std::int64_t> aligned = distinct_times(data);
  const Calendar& calendar = data.calendar();
  // A date's signal may have been worked out from all of that day. Among times of day, a midnight
  // is one of those.
  const bool are_dates =
      std::ranges::all_of(given, [](const auto& one) { return one.second.date.has_value(); });
  const std::vector<std::int64_t> ends =
      are_dates && !calendar.is_daily() ? ends_of_days(given, data) : std::vector<std::int64_t>();
  std::map<std::int64_t, std::int64_t> by_target;
  for (auto end = ends.begin(); const auto& [time, own] : given) {
    const bool is_day = own.date && (calendar.is_daily() || are_dates);
    const std::int64_t until = !is_day ? time
                               : calendar.is_daily()
                                   ? calendar.start_of(own.date.value_or(0) + 1) - 1
                                   : *end++;
    const std::span<const std::int64_t> known = is_day ? aligned : stamps;
    const auto after = std::ranges::upper_bound(known, until);
    if (after != known.begin()) by_target[*std::ranges::lower_bound(aligned, after[-1])] = time;
    if (after == known.end()) break;
  }
  std::map<std::int64_t, std::int64_t> targets;
  for (const auto& [target, time] : by_target) targets[time] = target;
  return targets;
}

class SignalReader {
 public:
  SignalReader(std::filesystem::path path, const Dataset& data, const SignalReading& reading)
      : path_(std::move(path)),
        data_(data),
        reading_(reading),
        is_as_of_(reading.matching.times == "as-of"),
        is_given_(data.rows()),
        times_(data.symbols().size()) {
    open(columns());
    file_ = {std::vector<double>(data.rows(), NAN),
             std::vector<std::int16_t>(table_->has(kFold) ? data.rows() : 0, -1)};
  }

  SignalFile read(std::vector<std::string>& warnings) {
    if (is_as_of_) find_targets(warnings);
    table_->each_row([&] { add_row(); });
    if (std::ranges::all_of(file_.signals, [](double signal) { return std::isnan(signal); }))
      throw InputError(path_.string() + ": it has no signals");
    for (const auto& [time, cash] : only_cash_) {
      if (cash) hold_nothing(*cash);
    }
    table_->tell_of_unused(warnings, std::array{std::string("outcome")});
    if (!reading_.matching.cash_symbol.empty() && !has_cash_)
      warnings.push_back(
          fmt::format("--cash-symbol has no effect, as {} has no such symbol", path_.string()));
    return std::move(file_);
  }

 private:
  /// A row that gives cash a weight.
  struct CashRow {
    TableTime time;
    std::int16_t fold = 0;
  };

  [[nodiscard]] bool is_cash(const std::string& name) const {
    const std::string& given = reading_.matching.cash_symbol;
    if (!given.empty()) return boost::iequals(name, given);
    return reading_.are_weights && is_word(name, "cash") && !data_.symbol_index().find(name);
  }

  /// None for cash.
  [[nodiscard]] std::optional<int> symbol_named(const std::string& name) const {
    if (is_cash(name)) return std::nullopt;
    if (const std::optional<int> symbol = data_.symbol_index().find(name)) return symbol;
    throw InputError(
        unknown_symbol(name) +
        (reading_.are_weights ? "; if it stands for cash, --cash-symbol NAME leaves it out" : ""));
  }

  /// A file is wide where some of its titles are the data's symbols, and none heads a column of
  /// symbols.
  std::vector<TableColumn> columns() {
    std::vector<TableColumn> all{
        {{"time"}, TableColumn::kTimes},
        {{"symbol"}, TableColumn::kSymbols, data_.symbols().size() > 1},
        {{"signal", "score", "prediction", "pred", "weight", "factor", "alpha"}},
        {{"fold"}, TableColumn::kNumbers, false},
        {{"seen"}, TableColumn::kWords, false},
        {{"leak"}, TableColumn::kWords, false}};
    std::vector<std::string> titles = Table::titles_beside_times(path_, reading_.formats);
    const auto is_symbol = [&](const std::string& title) {
      return data_.symbol_index().find(title).has_value();
    };
    if (std::ranges::none_of(titles, is_symbol) ||
        std::ranges::any_of(titles, [&](const std::string& title) {
          return title_fit(title, kSymbol) < kNoFit && !is_symbol(title);
        }))
      return all;
    for (std::size_t column = kWhich; column < kFirstWide; ++column) {
      const std::string own = all[column].titles[0];
      const auto is_own = [&](const std::string& title) { return boost::iequals(title, own); };
      if (column < kFold || is_symbol(own) || std::erase_if(titles, is_own) == 0)
        all[column] = {{"no such column"}, TableColumn::kWords, false};
    }
    try {
      for (const std::string& title : titles) {
        wide_.push_back(symbol_named(title));
        all.push_back({{title}});
      }
    } catch (const InputError& error) {
      blame_file(path_, error);
    }
    return all;
  }

  void open(const std::vector<TableColumn>& columns) {
    FormatSettings formats = reading_.formats;
    try {
      table_ = std::make_unique<Table>(path_, columns, data_.symbol_index(), formats);
    } catch (const InputError& first) {
      if (!std::exchange(formats.time_format, "month").empty()) throw;
      try {
        table_ = std::make_unique<Table>(path_, columns, data_.symbol_index(), formats);
      } catch (const InputError&) {
        throw first;
      }
      if (!is_as_of_)
        throw InputError(path_.string() +
                         ": its times are months; --signal-times as-of takes each at the data's "
                         "last time in it");
    }
  }

  void find_targets(std::vector<std::string>& warnings) {
    std::map<std::int64_t, TableTime> given;
    table_->each_row([&] {
      const TableTime time = table_->time(kWhen).value_or(TableTime());
      bool has_signal = table_->number(kSignal).has_value();
      for (std::size_t i = 0; i < wide_.size() && !has_signal; ++i)
        has_signal = table_->number(kFirstWide + i).has_value();
      if (has_signal) given.emplace(time.time, time);
    });
    targets_ = match_as_of(given, data_);
    if (targets_.size() < given.size())
      warnings.push_back(
          fmt::format("{}: {} of its {} times are left out, as they lie outside the data, or a "
                      "later one stands for the same bars",
                      path_.string(), given.size() - targets_.size(), given.size()));
  }

  /// The symbol's row of the data set at a time of the file.
  std::optional<std::int64_t> row_at(int symbol, const TableTime& time) {
    const Range rows = data_.symbols()[symbol].rows;
    std::optional<SymbolTimes>& own = times_[symbol];
    if (!own)
      own.emplace(is_as_of_ ? data_.aligned_times({symbol, rows}) : data_.times(rows),
                  data_.utc_offsets({rows.begin, rows.begin + 1}), data_.calendar().is_daily());
    if (is_as_of_ && !targets_.contains(time.time)) return std::nullopt;
    const std::optional<std::int64_t> bar =
        own->find(is_as_of_ ? TableTime{targets_.at(time.time)} : time);
    return bar ? std::optional(rows.begin + *bar) : std::nullopt;
  }

  void add_row() {
    const TableTime time = table_->time(kWhen).value_or(TableTime());
    if (wide_.empty())
      add(table_->has(kWhich) ? symbol_named(table_->text(kWhich)) : 0, time,
          table_->fraction(kSignal));
    for (std::size_t i = 0; i < wide_.size(); ++i)
      add(wide_[i], time, table_->number(kFirstWide + i));
  }

  void add(std::optional<int> symbol, const TableTime& time, std::optional<double> signal) {
    if (!symbol) {
      has_cash_ = true;
      if (signal && reading_.are_weights) only_cash_.try_emplace(time.time, CashRow{time, fold()});
      return;
    }
    const std::string& name = data_.symbols()[*symbol].name;
    const std::optional<std::int64_t> row = row_at(*symbol, time);
    // A full grid of times and symbols is blank where there are no bars, or has weights of 0.
    if (!row && (!signal || is_as_of_ ||
                 (!wide_.empty() && reading_.are_weights && signal == 0 && has_bars_at(time))))
      return;
    if (!row)
      throw InputError(
          fmt::format("{} has no bar at {}; see --timezone and --time-format if it should, or "
                      "--signal-times as-of, which takes the data's last time up to it",
                      quote(name), format_time(time.time)));
    if (is_given_[*row])
      throw InputError(fmt::format("a duplicate row: {} already has one for {}", quote(name),
                                   format_time(time.time)));
    is_given_[*row] = true;
    if (!signal) return;
    if (reading_.are_weights) only_cash_[time.time].reset();
    add_signal({*symbol, {*row, *row + 1}}, *signal);
  }

  bool has_bars_at(const TableTime& time) {
    return std::ranges::any_of(
        wide_, [&](std::optional<int> symbol) { return symbol && row_at(*symbol, time); });
  }

  void add_signal(const SymbolRows& bar, double signal) {
    const Seen seen = read_seen(table_->text(kSeen));
    if (seen == Seen::kWarmUp) return;
    if (std::abs(signal) > reading_.most)
      throw InputError(
          fmt::format("the signal {} is past {}; under --portfolio separate it is the target "
                      "exposure, under weights a share of equity, and with --signals-are returns a "
                      "fraction, but top, long-short and optimise take any score",
                      signal, reading_.most));
    file_.signals[bar.rows.begin] = signal;
    file_.has_leak = file_.has_leak || read_truth(table_->text(kLeak), "leak").value_or(false);
    if (seen == Seen::kTrained) {
      const std::int64_t time = data_.aligned_times(bar)[0];
      const Range before = file_.trained.value_or(Range{time, time});
      file_.trained = {std::min(before.begin, time), std::max(before.end, time + 1)};
    }
    if (!file_.folds.empty()) file_.folds[bar.rows.begin] = fold();
  }

  /// The number of the fold of the row in hand.
  std::int16_t fold() {
    if (!table_->has(kFold)) return 0;
    if (is_blank(table_->text(kFold))) throw InputError("the fold is blank");
    const std::int16_t number = folds_.emplace(table_->text(kFold), folds_.size()).first->second;
    if (folds_.size() > kMaxFolds)
      throw InputError(fmt::format("more than the limit of {} folds", kMaxFolds));
    return number;
  }

  /// A time at which cash alone has a weight is a rebalance too.
  void hold_nothing(const CashRow& cash) {
    bool has_bar = false;
    for (int symbol = 0; symbol < std::ssize(data_.symbols()); ++symbol) {
      const std::optional<std::int64_t> row = row_at(symbol, cash.time);
      if (!row) continue;
      has_bar = true;
      file_.signals[*row] = 0;
      if (!file_.folds.empty()) file_.folds[*row] = cash.fold;
    }
    if (!has_bar && !is_as_of_)
      throw InputError(fmt::format(
          "{}: it is all in cash at {}, when there are no bars; see --signal-times as-of",
          path_.string(), format_time(cash.time.time)));
  }

  std::filesystem::path path_;
  const Dataset& data_;
  const SignalReading& reading_;
  bool is_as_of_;
  bool has_cash_ = false;
  std::vector<std::optional<int>> wide_;  ///< The symbol of each column of a wide file.
  std::unique_ptr<Table> table_;
  SignalFile file_;
  std::vector<bool> is_given_;
  std::vector<std::optional<SymbolTimes>> times_;
  std::map<std::string, std::int16_t> folds_;
  std::map<std::int64_t, std::int64_t> targets_;  ///< As `match_as_of` gives them.
  /// By time. It is none where a symbol has a weight.
  std::map<std::int64_t, std::optional<CashRow>> only_cash_;
};

}  // namespace

SignalFile read_signals(const std::filesystem::path& path, const Dataset& data,
                        const SignalReading& reading, std::vector<std::string>& warnings) {
  return SignalReader(path, data, reading).read(warnings);
}

}  // namespace lockstep
