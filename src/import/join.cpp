#include "lockstep/import/join.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include <ranges>
#include <set>
#include "lockstep/core/text.hpp"
#include "lockstep/data/calendar.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/data/window.hpp"
#include "lockstep/features/parser.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/table.hpp"

namespace lockstep {
namespace {

/// A file whose last value is this many of its gaps too old for the newest bar has ended early.
constexpr double kGapsToStale = 5;
constexpr std::size_t kKeyColumns = 2;

std::vector<TableColumn> key_columns() {
  return {{{"time"}, TableColumn::kTimes}, {{"symbol"}, TableColumn::kSymbols, false}};
}

bool has_daily_bars(const Series& series) {
  constexpr std::size_t kBarsSampled = 100;
  std::vector<std::int64_t> times(std::min(series.bars.size(), kBarsSampled));
  std::ranges::transform(std::span(series.bars).first(times.size()), times.begin(), &Bar::time);
  return spans_days(bar_length(times).value_or(0));
}

}  // namespace

struct JoinedFile::Rows {
  struct Row {
    std::int64_t time = 0;
    std::int64_t line = 0;
    std::size_t first_value = 0;
  };
  static constexpr int kEverySymbol = -1;

  std::map<int, std::vector<Row>> by_symbol;  ///< Those of unknown symbols are below -1.
  std::vector<std::string> unknown;
  std::vector<double> values;
  std::size_t width = 0;
  bool are_dates = true;     ///< All its times are bare dates.
  std::int64_t revised = 0;  ///< Rows that --duplicates has dropped.

  /// In order of time, and without rows that repeat another.
  void sort(const std::filesystem::path& path, const std::string& duplicates) {
    const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
    const auto values_of = [&](const Row& row) {
      return std::span(values).subspan(row.first_value, width);
    };
    for (auto& [symbol, rows] : by_symbol) {
      if (duplicates == "last") std::ranges::reverse(rows);
      std::ranges::stable_sort(rows, {}, &Row::time);
      const auto twins = std::ranges::unique(rows, [&](const Row& a, const Row& b) {
        if (a.time != b.time || std::ranges::equal(values_of(a), values_of(b), same))
          return a.time == b.time;
        if (!duplicates.empty()) return ++revised > 0;
        throw InputError(
            fmt::format("{}, lines {} and {}: two different rows for {}; a column titled symbol "
                        "tells symbols apart, and where one revises the other, --duplicates keeps "
                        "the first or the last",
                        path.string(), a.line, b.line, format_time(a.time)));
      });
      rows.erase(twins.begin(), twins.end());
    }
  }

  /// Between the rows, or between those that have a value in one column.
  [[nodiscard]] std::optional<std::int64_t> median_gap(
      std::optional<std::size_t> column = {}) const {
    std::vector<std::int64_t> gaps;
    for (const auto& [symbol, rows] : by_symbol) {
      const Row* before = nullptr;
      for (const Row& row : rows) {
        if (column && std::isnan(values[row.first_value + *column])) continue;
        if (before != nullptr) gaps.push_back(row.time - before->time);
        before = &row;
      }
    }
    if (gaps.empty()) return std::nullopt;
    std::ranges::nth_element(gaps, gaps.begin() + std::ssize(gaps) / 2);
    return gaps[gaps.size() / 2];
  }

  [[nodiscard]] std::span<const Row> rows_of(int symbol) const {
    const auto found = by_symbol.find(by_symbol.contains(kEverySymbol) ? kEverySymbol : symbol);
    return found != by_symbol.end() ? std::span(found->second) : std::span<const Row>();
  }

  /// A blank leaves the value before it.
  [[nodiscard]] std::vector<double> as_seen(const Series& series, int symbol, std::size_t column,
                                            std::int64_t lag) const {
    std::span rows = rows_of(symbol);
    std::vector<double> seen;
    seen.reserve(series.bars.size());
    double latest = NAN;
    const bool goes_by_dates = are_dates && !series.utc_offsets.empty() && has_daily_bars(series);
    for (const Bar& bar : series.bars) {
      // A daily bar's date is the one that its file gives.
      const std::int64_t local =
          goes_by_dates ? bar.time + std::llround(series.utc_offsets[seen.size()]) * kSecond
                        : bar.time;
      const std::int64_t time = day_of(local) != day_of(bar.time) ? local : bar.time;
      for (; !rows.empty() && rows[0].time <= time - lag; rows = rows.subspan(1)) {
        if (const double value = values[rows[0].first_value + column]; !std::isnan(value))
          latest = value;
      }
      seen.push_back(latest);
    }
    return seen;
  }

  /// The symbols for which a column's values stop long before their bars do, while the file goes
  /// on.
  [[nodiscard]] std::vector<std::string> stopped_in(const Market& market, std::size_t column,
                                                    std::int64_t lag) const {
    const double stale = kGapsToStale * static_cast<double>(std::max(
                                            median_gap(column).value_or(kAllTimes.end), kDay));
    std::int64_t newest_row = kAllTimes.begin;
    for (const auto& [symbol, rows] : by_symbol)
      newest_row = std::max(newest_row, rows.back().time);
    std::vector<std::string> stopped;
    for (int symbol = 0; const Series& series : market.series) {
      const auto rows = rows_of(symbol++) | std::views::reverse;
      const auto last = std::ranges::find_if(
          rows, [&](const Row& row) { return !std::isnan(values[row.first_value + column]); });
      if (last != rows.end() &&
          static_cast<double>(std::min(series.bars.back().time - lag, newest_row) - last->time) >
              stale)
        stopped.push_back(fmt::format("{} from {}", quote(series.symbol), format_time(last->time)));
    }
    return stopped;
  }

  void warn_of_holes(const std::string& path, const Market& market, std::int64_t lag,
                     std::vector<std::string>& warnings) const {
    std::int64_t newest_bar = kAllTimes.begin;
    std::int64_t newest_row = kAllTimes.begin;
    std::vector<std::string> lacking;
    for (int symbol = 0; const Series& series : market.series) {
      newest_bar = std::max(newest_bar, series.bars.back().time);
      const std::span rows = rows_of(symbol++);
      if (rows.empty()) lacking.push_back(quote(series.symbol));
      if (!rows.empty()) newest_row = std::max(newest_row, rows.back().time);
    }
    if (lacking.size() == market.series.size())
      throw InputError(fmt::format("{}: it has no rows for any of the bars' symbols{}", path,
                                   unknown.empty() ? "" : ", but for " + first_few(unknown)));
    if (!lacking.empty())
      warnings.push_back(fmt::format("{}: it has no rows for {}", path, first_few(lacking)));
    if (!unknown.empty())
      warnings.push_back(fmt::format("{}: the bars lack its symbols {}", path, first_few(unknown)));
    const double age = static_cast<double>(newest_bar - lag) - static_cast<double>(newest_row);
    if (age >
        kGapsToStale * static_cast<double>(std::max(median_gap().value_or(kAllTimes.end), kDay)))
      warnings.push_back(
          fmt::format("{}: it ends at {}, and the bars up to {} all see its last values", path,
                      format_time(newest_row), format_time(newest_bar)));
  }
};

JoinedFile::JoinedFile(std::string name, std::filesystem::path path, const ImportSettings& settings)
    : name_(std::move(name)),
      path_(std::move(path)),
      formats_(settings.formats()),
      duplicates_(settings.duplicates),
      titles_(open_beside_bars(path_, key_columns(), SymbolIndex(), formats_)->other_titles()) {
  if (titles_.empty())
    throw InputError(path_.string() +
                     ": a file to join needs a header, with a time and at least one other column");
  for (const std::string& title : titles_) columns_.push_back(field_name(name_ + "_" + title));
}

std::vector<std::size_t> JoinedFile::numeric_columns(const SymbolIndex& symbols) const {
  std::vector<TableColumn> asked = key_columns();
  std::vector<std::size_t> numeric;
  for (const std::string& title : titles_) {
    numeric.push_back(numeric.size());
    asked.push_back({{title}, TableColumn::kWords});
  }
  const std::unique_ptr<Table> table = open_beside_bars(path_, asked, symbols, formats_);
  table->each_row([&] {
    std::erase_if(numeric, [&](std::size_t i) {
      const std::string& text = table->text(kKeyColumns + i);
      return !is_blank(text) && !looks_like_number(text);
    });
  });
  return numeric;
}

JoinedFile::Rows JoinedFile::read(std::span<const std::size_t> chosen, const SymbolIndex& symbols,
                                  std::vector<std::string>& warnings) const {
  std::vector<TableColumn> asked = key_columns();
  const std::multiset<std::string> names(columns_.begin(), columns_.end());
  for (const std::size_t i : chosen) {
    if (names.count(columns_[i]) > 1)
      throw InputError(
          fmt::format("{}: two of its columns could both be ${}", path_.string(), columns_[i]));
    asked.push_back({{titles_[i]}});
  }
  const std::unique_ptr<Table> table = open_beside_bars(path_, asked, symbols, formats_);
  Rows rows{.width = chosen.size()};
  std::map<std::string, int> others;
  table->each_row([&] {
    const TableTime time = table->time(0).value_or(TableTime());
    rows.are_dates = rows.are_dates && time.date && time.time % kDay == 0;
    std::optional<int> symbol = table->has(1) ? symbols.find(table->text(1)) : Rows::kEverySymbol;
    if (!symbol) symbol = others.try_emplace(table->text(1), -2 - std::ssize(others)).first->second;
    rows.by_symbol[*symbol].push_back({time.time, table->line(), rows.values.size()});
    for (std::size_t i = 0; i < chosen.size(); ++i)
      rows.values.push_back(table->value(kKeyColumns + i));
  });
  // A file of one series, such as an index, may have its name in every row.
  if (rows.by_symbol.size() == 1 && others.size() == 1) {
    rows.by_symbol = {{Rows::kEverySymbol, std::move(rows.by_symbol.begin()->second)}};
    others.clear();
  }
  for (const auto& [name, number] : others) rows.unknown.push_back(quote(name));
  rows.sort(path_, duplicates_);
  table->tell_of_unused(warnings, titles_);
  return rows;
}

std::string JoinedFile::list_unused(std::span<const std::size_t> chosen,
                                    std::int64_t revised) const {
  std::vector<std::string> unused;
  for (std::size_t i = 0; i < titles_.size(); ++i) {
    if (!std::ranges::binary_search(chosen, i)) unused.push_back(titles_[i]);
  }
  return (unused.empty() ? "" : fmt::format("unused    columns {}\n", list_titles(unused))) +
         (revised == 0
              ? ""
              : fmt::format("dropped   different rows of one time, of which the {} is kept: {}\n",
                            duplicates_, revised));
}

std::string JoinedFile::set_lags(const Rows& rows, std::span<const std::size_t> chosen,
                                 Recipe& recipe) const {
  const bool is_given = recipe.joins.contains(name_);
  if (!is_given) {
    const std::optional<std::int64_t> gap = rows.median_gap();
    if (!gap)
      throw InputError(path_.string() +
                       ": it has one time, and so no gap; --join-lag says how old a value must be");
    recipe.joins[name_] = *gap;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (const std::int64_t own = rows.median_gap(i).value_or(*gap); own != *gap)
        recipe.column_lags.try_emplace(columns_[chosen[i]], own);
    }
  }
  const auto text_of = [](std::int64_t lag) { return format_duration(static_cast<double>(lag)); };
  std::vector<std::string> others;
  for (const std::size_t i : chosen) {
    if (const auto own = recipe.column_lags.find(columns_[i]); own != recipe.column_lags.end())
      others.push_back(fmt::format("${} {}", own->first, text_of(own->second)));
  }
  return fmt::format("{} old{}{}", text_of(recipe.joins[name_]),
                     is_given ? "" : ", which is its median gap",
                     others.empty() ? "" : ", but " + first_few(others));
}

std::array<std::int64_t, 2> JoinedFile::add_columns(const Rows& rows,
                                                    std::span<const std::size_t> chosen,
                                                    const Recipe& recipe, Market& market,
                                                    std::vector<std::string>& warnings) const {
  std::map<std::string, std::size_t> places;
  for (const std::string& name : market.column_names) places.emplace(name, places.size());
  std::array<std::int64_t, 2> counts{};
  std::vector<std::string> stopped;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const std::string& name = columns_[chosen[i]];
    const auto [place, is_new] = places.emplace(name, market.column_names.size());
    if (is_new) market.column_names.push_back(name);
    const auto own = recipe.column_lags.find(name);
    const std::int64_t lag = own != recipe.column_lags.end() ? own->second : recipe.joins.at(name_);
    for (int symbol = 0; Series& series : market.series) {
      series.columns.resize(market.column_names.size());
      const std::vector<double>& seen = series.columns[place->second] =
          rows.as_seen(series, symbol++, i, lag);
      counts = {counts[0] + std::ranges::count_if(seen, [](double x) { return std::isnan(x); }),
                counts[1] + std::ssize(seen)};
    }
    if (const std::vector<std::string> symbols = rows.stopped_in(market, i, lag); !symbols.empty())
      stopped.push_back(fmt::format("${} for {}", name, first_few(symbols)));
  }
  if (!stopped.empty())
    warnings.push_back(fmt::format(
        "{}: some values stop long before the bars do, and the later bars all see the last one: {}",
        path_.string(), first_few(stopped)));
  return counts;
}

std::string JoinedFile::add_to(Market& market, std::span<const std::string> wanted, Recipe& recipe,
                               std::vector<std::string>& warnings) const {
  SymbolIndex symbols;
  for (const Series& series : market.series) symbols.add(series.symbol);
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (std::ranges::count(wanted, columns_[i]) > 0) chosen.push_back(i);
  }
  const bool is_used = !chosen.empty();
  if (!is_used) chosen = numeric_columns(symbols);
  if (chosen.empty())
    throw InputError(path_.string() + ": none of its columns holds numbers alone");
  const Rows rows = read(chosen, symbols, warnings);
  rows.warn_of_holes(path_, market, recipe.joins.contains(name_) ? recipe.joins[name_] : 0,
                     warnings);
  const std::string lags = set_lags(rows, chosen, recipe);
  std::vector<std::string> names;
  for (const std::size_t i : chosen) names.push_back("$" + columns_[i]);
  const std::array<std::int64_t, 2> counts = add_columns(rows, chosen, recipe, market, warnings);
  if (!is_used)
    warnings.push_back(
        fmt::format("{}: no feature uses it, as --features 'x = {}' would, with --features builtin "
                    "to keep those too; its columns are kept for later expressions",
                    path_.string(), names.back()));
  return fmt::format(
      "joined    {}, by time{}: {}; {} of their {} values are missing\n"
      "          a bar sees the last value that is at least {}; any delay in publishing is "
      "yours to add, by --join-lag\n{}",
      path_.string(), rows.by_symbol.contains(Rows::kEverySymbol) ? "" : " and symbol",
      first_few(names), counts[0], counts[1], lags, list_unused(chosen, rows.revised));
}

}  // namespace lockstep
