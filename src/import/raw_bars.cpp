#include "lockstep/import/raw_bars.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/import/column_checks.hpp"
#include "lockstep/import/cut_price.hpp"
#include "lockstep/import/file_names.hpp"
#include "lockstep/import/formats.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_reader.hpp"
#include "lockstep/import/titles.hpp"
#include "lockstep/import/zone.hpp"

namespace lockstep {
namespace {

constexpr double kLargestAmount = 1e30;

/// A line's fields, with the methods of a Frame.
struct TextRow {
  const Fields& fields;

  [[nodiscard]] const std::string& text(int column) const { return fields[column]; }
  static std::optional<double> number(int /*column*/) { return std::nullopt; }
  static std::optional<Stamp> stamp(int /*column*/) { return std::nullopt; }
};

/// Turns the rows of one file into bars.
template <class Row>
class RowReader {
 public:
  RowReader(RawMarket& market, const ImportSettings& settings, std::string own_symbol)
      : market_(market),
        dialect_(market.dialects.back()),
        settings_(settings),
        times_(dialect_.time_format),
        zone_(dialect_.zone),
        own_symbol_(std::move(own_symbol)) {
    std::ranges::transform(dialect_.titles, std::back_inserter(units_), parts_in_one);
  }

  void read(std::int64_t line, const Row& row) {
    row_ = &row;
    const Columns& first = dialect_.columns[0];
    const std::optional<Stamp> stamp = read_stamp(line);
    if (!stamp ||
        (first.has(kSymbol) && settings_.symbol.empty() && row.text(first.of[kSymbol]).empty()))
      return keyless.add_hole(line);
    ++rows;
    market_.has_wall_clocks |= !stamp->is_utc;
    try {
      const ZonedTime time = stamp->is_utc ? ZonedTime{stamp->time} : zone_.to_utc(stamp->time);
      const std::int64_t offset = stamp->is_utc ? stamp->offset : stamp->time - time.time;
      for (const Columns& columns : dialect_.columns) add(columns, time, offset, line);
    } catch (const InputError& error) {
      refuse_line(line, error.what());
    }
  }

  /// Refuses the file's last row, which has been read and has no line break, if it ends in a price
  /// that looks cut off.
  void check_not_cut(std::int64_t line, const Fields& fields) {
    const int last = static_cast<int>(filled_width(fields)) - 1;
    for (const Columns& columns : dialect_.columns) {
      for (const Role role : {kOpen, kHigh, kLow, kClose, kAdjusted}) {
        if (columns.of[role] != last) continue;
        const std::string name =
            symbol_for(columns.has(kSymbol) ? fields[columns.of[kSymbol]] : columns.symbol);
        const auto series = market_.by_symbol.find(name);
        if (series == market_.by_symbol.end() || series->second.bars.back().line != line ||
            !looks_cut(series->second.bars, role, fields[last], dialect_.decimal))
          continue;
        refuse_line(
            line, fmt::format("the file ends in {} with no line break, as one that was cut off in "
                              "the middle of a price does; if that price is whole, end the line",
                              quote(fields[last])));
      }
    }
  }

  SkippedLines keyless;
  std::int64_t rows = 0;

 private:
  /// Nothing for a blank.
  std::optional<Stamp> read_stamp(std::int64_t line) {
    const Columns& first = dialect_.columns[0];
    if (const auto typed = row_->stamp(first.of[kTime]); typed && !first.has(kClock)) return typed;
    const std::string& text = row_->text(first.of[kTime]);
    const std::string clock =
        first.has(kClock) ? dialect_.clock_of(row_->text(first.of[kClock])) : "";
    const std::optional<Stamp> stamp = dialect_.in_century(line, times_.read(text, clock));
    if (!stamp && !is_blank(text) && clock != "-") refuse_time(line, text, clock, dialect_);
    return stamp;
  }

  [[noreturn]] void refuse(int column, std::string_view cause) const {
    throw InputError(fmt::format("{}: the column {} has {}", cause, dialect_.name_of(column),
                                 quote(row_->text(column))));
  }

  /// NaN for a blank, or a column that the file lacks.
  [[nodiscard]] double number(const Columns& columns, Role role) const {
    if (!columns.has(role)) return NAN;
    const int column = columns.of[role];
    const std::optional<double> typed = row_->number(column);
    if (typed && !std::isinf(*typed)) return *typed;
    try {
      return dialect_.number(row_->text(column), kRoleNames[role]);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} (column {})", error.what(), dialect_.name_of(column)));
    }
  }

  /// As `number`, in any unit that the column's title names.
  [[nodiscard]] double fraction(const Columns& columns, Role role) const {
    const double value = number(columns, role);
    if (std::isnan(value)) return value;
    const int column = columns.of[role];
    return row_->number(column) || !row_->text(column).ends_with('%') ? value / units_[column]
                                                                      : value;
  }

  /// NaN where the row has none. A column that is only suspected may hold anything.
  [[nodiscard]] double action(const Columns& columns, Role role, int column) const {
    const std::string& text = row_->text(column);
    if (is_blank(text)) return NAN;
    if (role == kContract)
      return static_cast<double>(hash_bytes(std::as_bytes(std::span(text)), 0) >> 11);
    double value = (role == kSplit ? parse_ratio(text, dialect_.decimal)
                                   : parse_number(text, dialect_.decimal))
                       .value_or(NAN);
    if (columns.has(role) && (std::isnan(value) || role == kDelistingReturn))
      value = fraction(columns, role);
    if (columns.has(role) && value < (role == kDelistingReturn ? -1 : 0))
      refuse(column, role == kDelistingReturn
                         ? "a return is below -100%"
                         : fmt::format("a {} is negative", kRoleNames.at(role)));
    const bool is_none = role != kDelistingReturn && (value == 0 || (role == kSplit && value == 1));
    return is_none ? NAN : value;
  }

  void add_actions(const Columns& columns, std::int64_t time, std::int64_t line) {
    for (const Role role : kActionRoles) {
      const int column = columns.has(role) ? columns.of[role] : columns.suspected.at(role);
      if (column == Columns::kAbsent) continue;
      const double value = action(columns, role, column);
      if (std::set<double>& sample = market_.action_samples[role]; sample.size() < 2)
        sample.insert(std::isnan(value) ? 0 : value);
      if (std::isnan(value)) continue;
      const std::string symbol =
          symbol_for(columns.has(kSymbol) ? row_->text(columns.of[kSymbol]) : columns.symbol);
      market_.actions[symbol][role].push_back({time, value,
                                               static_cast<std::uint32_t>(market_.files.size() - 1),
                                               static_cast<std::uint32_t>(line)});
    }
  }

  /// For features.
  [[nodiscard]] double value(int column) const {
    if (const std::optional<double> typed = row_->number(column))
      return std::isinf(*typed) ? NAN : *typed;
    return dialect_.value(row_->text(column), dialect_.titles[column]);
  }

  /// Vendors write 0 for a price that they lack, so that is NaN too.
  [[nodiscard]] double price(const Columns& columns, Role role) const {
    double value = number(columns, role);
    if (std::isnan(value) || value == 0) return NAN;
    if (settings_.negative_prices == "absolute") value = std::abs(value);
    if (value < 0 && role == kAdjusted)
      refuse(columns.of[role], "an adjusted close is negative, and --no-adjust leaves those out");
    if (value < 0)
      refuse(columns.of[role],
             "a price is zero or negative; where the sign only marks a quote, as in CRSP, "
             "--negative-prices absolute drops it");
    if (const auto fault = price_fault({0, value, value, value, value}))
      refuse(columns.of[role], *fault);
    return value;
  }

  void add(const Columns& columns, const ZonedTime& time, std::int64_t offset, std::int64_t line) {
    add_actions(columns, time.time, line);
    const double close = price(columns, kClose);
    const auto or_close = [&](Role role) {
      return columns.has(role) ? price(columns, role) : close;
    };
    RawBar raw{{time.time, or_close(kOpen), or_close(kHigh), or_close(kLow), close},
               or_close(kAdjusted),
               static_cast<std::uint32_t>(market_.files.size() - 1),
               static_cast<std::uint32_t>(line),
               0,
               time.repeat_seconds,
               static_cast<std::int32_t>(offset / kSecond)};
    if (std::isnan(raw.bar.open + raw.bar.high + raw.bar.low + close + raw.adjusted_close)) {
      ++market_.lacking_price;
      market_.lacking_range += std::isnan(close + raw.adjusted_close) ? 0 : 1;
      return;
    }
    const double volume = number(columns, kVolume) * settings_.volume_unit.value_or(1);
    if (volume > kLargestAmount) refuse(columns.of[kVolume], "a volume is past 1e30");
    raw.bar.volume = volume > 0 ? volume : 0;
    market_.lacking_volume += columns.has(kVolume) && !(volume >= 0) ? 1 : 0;
    RawSeries& series = columns.has(kSymbol) ? series_of(row_->text(columns.of[kSymbol]))
                                             : series_of(columns.symbol);
    raw.order = static_cast<std::uint32_t>(series.bars.size());
    series.bars.push_back(raw);
    ++market_.bars;
    for (const int column : columns.extras) {
      const double extra = value(column);
      if (std::abs(extra) > kLargestAmount) refuse(column, "an extra is past 1e30");
      series.extras.push_back(static_cast<float>(extra));
    }
    if (columns.has(kSpread) || columns.has(kFunding)) add_costs(columns, series);
    add_kept(columns, series);
  }

  void add_kept(const Columns& columns, RawSeries& series) const {
    series.kept.resize(columns.kept.size());
    for (std::size_t i = 0; i < columns.kept.size(); ++i) {
      const int column = columns.kept[i];
      if (column == Columns::kAbsent) continue;
      series.kept[i].resize(series.bars.size(), NAN);
      series.kept[i].back() =
          settings_.kept[i].is_needed || row_->number(column)
              ? value(column)
              : parse_number(row_->text(column), dialect_.decimal).value_or(NAN);
    }
  }

  void add_costs(const Columns& columns, RawSeries& series) {
    series.costs.resize(series.bars.size(), {NAN, NAN});
    const auto [spread, funding] =
        series.costs.back() = {fraction(columns, kSpread), fraction(columns, kFunding)};
    if (std::abs(funding) > kHighestFunding)
      throw InputError(
          fmt::format("the funding is {}; it must be a yearly rate, such as 0.1 for 10%", funding));
    if ((spread < 0 || spread > kWidestSpread) && market_.spread_fault.empty()) {
      market_.spread_fault =
          fmt::format("{}: the spread is {}; it must be a fraction of the price, from 0 to {}",
                      market_.place_of(series.bars.back()), spread, kWidestSpread);
    }
  }

  [[nodiscard]] const std::string& symbol_for(const std::string& in_file) const {
    const std::string& given = settings_.symbol.empty() ? in_file : settings_.symbol;
    return given.empty() ? own_symbol_ : given;
  }

  RawSeries& series_of(const std::string& in_file) {
    const std::string& symbol = symbol_for(in_file);
    if (symbol.size() > kMaxSymbolBytes)
      throw InputError(
          fmt::format("the symbol is longer than the limit of {} bytes", kMaxSymbolBytes));
    RawSeries& series = market_.by_symbol[symbol];
    if (market_.by_symbol.size() > kMaxSymbols)
      throw InputError(fmt::format("more than the limit of {} symbols", kMaxSymbols));
    return series;
  }

  RawMarket& market_;
  const Dialect& dialect_;
  const ImportSettings& settings_;
  TimeReader times_;
  Zone zone_;
  std::string own_symbol_;
  std::vector<double> units_;  ///< By column: its `parts_in_one`.
  const Row* row_ = nullptr;
};

/// The earliest and the latest time in a file.
Range times_covered(const TextFile& file, const Dialect& dialect) {
  TimeReader times(dialect.time_format);
  Range covered{kAllTimes.end, kAllTimes.begin};
  dialect.each_row(file, [&](std::int64_t line, const Fields& fields) {
    if (const auto stamp =
            dialect.in_century(line, times.read(fields[dialect.columns[0].of[kTime]])))
      covered = {std::min(covered.begin, stamp->time), std::max(covered.end, stamp->time)};
    return true;
  });
  return covered;
}

/// Of the market's latest file.
SkippedLines read_rows(const TextFile& file, RawMarket& market, const ImportSettings& settings) {
  const Dialect& dialect = market.dialects.back();
  const bool has_symbols = !settings.symbol.empty() || dialect.columns[0].has(kSymbol) ||
                           !dialect.columns[0].symbol.empty();
  const std::string symbol =
      has_symbols ? ""
                  : symbol_of(market.files.back(), [&] { return times_covered(file, dialect); });
  if (file.is_frame()) {
    Frame frame(file.path());
    RowReader<Frame> reader(market, settings, symbol);
    for (std::int64_t line = dialect.first_line; frame.go_to(line); ++line)
      reader.read(line, frame);
    reader.keyless.check_holes(reader.rows);
    return reader.keyless;
  }
  RowReader<TextRow> reader(market, settings, symbol);
  SkippedLines skipped = dialect.each_row(file, [&](std::int64_t line, const Fields& fields) {
    reader.read(line, {fields});
    return true;
  });
  if (!skipped.open_row.empty()) reader.check_not_cut(skipped.open_line, skipped.open_row);
  if (skipped.holes == 0) skipped.first_hole = reader.keyless.first_hole;
  skipped.holes += reader.keyless.holes;
  skipped.check_holes(reader.rows);
  return skipped;
}

}  // namespace

void RawMarket::read(const std::filesystem::path& path, const ImportSettings& settings,
                     const std::function<void(const Fields&)>& check_titles) {
  files.push_back(path);
  try {
    const TextFile file(path, settings.encoding);
    Dialect& dialect = dialects.emplace_back(find_layout(file, settings));
    check_titles(dialect.titles);
    for (int role = 0; role < kRoles; ++role)
      has_role.at(role) |= dialect.columns[0].has(static_cast<Role>(role));
    choose_formats(file, settings.formats(), dialect);
    check_columns(file, dialect, settings);
    if (std::ranges::find(dialects, dialect.titles, &Dialect::titles) + 1 == dialects.end()) {
      for (const std::string& doubt : doubt_unused_columns(file, dialect, settings))
        warnings.push_back(fmt::format("{}: {}", path.string(), doubt));
    }
    const SkippedLines skipped = read_rows(file, *this, settings);
    notes += dialect.lines_above + skipped.notes;
    if (skipped.holes > 0 && lacking_key == 0)
      warnings.push_back(fmt::format(
          "{}, line {}: it lacks its time, its symbol or all else, and such rows are dropped",
          path.string(), skipped.first_hole));
    lacking_key += skipped.holes;
  } catch (const InputError& error) {
    blame_file(path, error);
  }
}

}  // namespace lockstep
