#include "lockstep/import/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include <set>
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/import/formats.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_columns.hpp"
#include "lockstep/import/titles.hpp"

namespace lockstep {
namespace {

constexpr std::array kSeparators{',', ';', '\t', '|'};

/// Lower is better, and kNoFit is none.
int fit_of(const std::string& title, const TableColumn& column) {
  if (column.kind == TableColumn::kSymbols) return title_fit(title, kSymbol);
  if (column.titles[0] == "time") return title_fit(title, kTime);
  const auto found = std::ranges::find(column.titles, without_unit(title));
  return found != column.titles.end() ? static_cast<int>(found - column.titles.begin()) : kNoFit;
}

/// Gives the columns of a table their places in a header, one after another.
class TitleMatcher {
 public:
  TitleMatcher(const Fields& titles, std::span<const Fields> below, const std::string& time_format)
      : titles_(titles), below_(below), time_format_(time_format), is_taken_(titles.size()) {
    for (int place = 0; place < std::ssize(titles); ++place)
      by_title_.emplace(boost::to_lower_copy(titles[place]), place);
  }

  /// The free place that fits best, which is then taken.
  int take(const TableColumn& column) {
    std::vector<std::pair<int, int>> fits;
    for (auto [exact, end] = by_title_.equal_range(boost::to_lower_copy(column.titles[0]));
         exact != end; ++exact) {
      if (!is_taken_[exact->second])
        fits.emplace_back(titles_[exact->second] == column.titles[0] ? -2 : -1, exact->second);
    }
    const bool is_time = column.titles[0] == "time";
    if (fits.empty() || is_time) fits = loose_fits(column, is_time);
    if (fits.empty()) return Columns::kAbsent;
    std::ranges::sort(fits);
    if (fits.size() > 1 && fits[0].first == fits[1].first)
      throw InputError(fmt::format("the columns {} and {} could both be the {}",
                                   quote(titles_[fits[0].second]), quote(titles_[fits[1].second]),
                                   column.titles[0]));
    is_taken_[fits[0].second] = true;
    return fits[0].second;
  }

  /// The one place that is left, if there is just one.
  [[nodiscard]] int only_free() const {
    std::vector<int> free;
    for (int place = 0; place < std::ssize(titles_); ++place) {
      if (!is_taken_[place] && (titles_.size() == 2 || !titles_[place].empty()))
        free.push_back(place);
    }
    return free.size() == 1 ? free[0] : Columns::kAbsent;
  }

 private:
  [[nodiscard]] std::vector<std::pair<int, int>> loose_fits(const TableColumn& column,
                                                            bool is_time) const {
    std::vector<std::pair<int, int>> fits;
    for (int place = 0; place < std::ssize(titles_); ++place) {
      const int fit = is_taken_[place] ? kNoFit
                      : is_time        ? fit_as_time(place, column)
                                       : fit_of(titles_[place], column);
      if (fit != kNoFit) fits.emplace_back(fit, place);
    }
    return fits;
  }

  // pandas gives its index no title, a column of clocks belongs to one of dates, and T is a ticker.
  [[nodiscard]] int fit_as_time(int place, const TableColumn& column) const {
    const std::string& title = titles_[place];
    const int fit = boost::iequals(title, "time") ? -1 : fit_of(title, column);
    const std::string word = plain_title(title);
    const bool is_vague =
        title.empty() || word == "month" || word == "yearmonth" || word == "period";
    if (fit == kNoFit && !is_vague) return kNoFit;
    const bool holds_times = TimeColumns(below_, time_format_).holds_times(place) ||
                             TimeColumns(below_, "month").holds_times(place);
    if (is_vague) return !holds_times ? kNoFit : title.empty() ? kLooseFit : kNoFit + 1;
    if (!below_.empty() && cell(below_[0], place).find(':') < 3) return kLooseFit;
    return holds_times ? fit : kNoFit + 2 + fit;
  }

  const Fields& titles_;
  std::span<const Fields> below_;
  const std::string& time_format_;
  std::multimap<std::string, int> by_title_;
  std::vector<bool> is_taken_;
};

std::vector<Fields> split_all(std::span<const Line> lines, char separator) {
  std::vector<Fields> rows(lines.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!split_line(lines[i].text, separator, rows[i])) rows[i].clear();
    if (rows[i].size() > kMaxColumns)
      refuse_line(lines[i].number, fmt::format("more than the limit of {} columns", kMaxColumns));
  }
  return rows;
}

}  // namespace

Table::Table(const std::filesystem::path& path, std::vector<TableColumn> columns,
             const SymbolIndex& symbols, const std::string& zone, const std::string& encoding)
    : path_(path), columns_(std::move(columns)), symbols_(symbols), zone_(zone) {
  try {
    file_ = std::make_unique<TextFile>(path, encoding);
  } catch (const InputError& error) {
    blame_file(path, error);
  }
}

std::vector<std::string> Table::titles_beside_times(const std::filesystem::path& path,
                                                    const FormatSettings& formats) {
  check_formats(formats);
  const SymbolIndex none;
  Table table(path, {{{"time"}, TableColumn::kTimes}}, none, formats.timezone, formats.encoding);
  try {
    table.find_layout(formats);
  } catch (const InputError&) {
    return {};
  }
  return table.other_titles();
}

Table::Table(const std::filesystem::path& path, std::vector<TableColumn> columns,
             const SymbolIndex& symbols, const FormatSettings& formats)
    : Table(path, std::move(columns), symbols, formats.timezone, formats.encoding) {
  check_formats(formats);
  try {
    find_layout(formats);
    dialect_.is_row = [this](const Fields& fields) { return is_row(fields); };
    choose_formats(*file_, formats, dialect_);
    times_ = TimeReader(dialect_.time_format);
    zone_ = Zone(dialect_.zone);
    std::ranges::transform(dialect_.titles, std::back_inserter(units_), parts_in_one);
  } catch (const InputError& error) {
    blame_file(path, error);
  }
}

/// Sets the places, and returns whether these are the titles of the required columns.
bool Table::match_titles(const Fields& titles, std::span<const Fields> below,
                         const FormatSettings& formats) {
  TitleMatcher matcher(titles, below, formats.time_format);
  places_.clear();
  for (const TableColumn& column : columns_) places_.push_back(matcher.take(column));
  const auto is_lacking = [&](std::size_t i) { return columns_[i].is_required && !has(i); };
  const std::size_t last =
      std::ranges::find(columns_.rbegin(), columns_.rend(), true, &TableColumn::is_required)
          .base() -
      columns_.begin() - 1;
  if (is_lacking(last) && last > 0 && columns_[last].kind != TableColumn::kTimes)
    places_[last] = matcher.only_free();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (is_lacking(i)) return false;
  }
  return true;
}

bool Table::fits_in_order(const Fields& row, const FormatSettings& formats,
                          bool takes_any_symbol) const {
  if (row.size() < 2 || filled_width(row) > columns_.size()) return false;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string text(cell(row, static_cast<int>(i)));
    const TableColumn::Kind kind = columns_[i].kind;
    const bool fits =
        kind == TableColumn::kSymbols
            ? symbols_.find(text) || (takes_any_symbol && title_fit(text, kSymbol) == kNoFit)
        : kind == TableColumn::kTimes
            ? TimeSurvey(formats.time_format).fits(text) || (i > 1 && is_no_time(text))
            : kind == TableColumn::kWords || looks_like_number(text);
    // Which of the optional numbers a row gives cannot be guessed.
    if (text.empty() ? columns_[i].is_required
                     : !fits || (!columns_[i].is_required && kind == TableColumn::kNumbers))
      return false;
  }
  return true;
}

/// Whether the first of these lines is a row of a file with no header. Its symbol may be unknown,
/// where its times or numbers, or a later row's symbol, show the columns.
bool Table::begins_rows(std::span<const Fields> rows, const FormatSettings& formats) const {
  const bool is_typed = std::ranges::any_of(columns_, [](const TableColumn& column) {
    return column.is_required &&
           (column.kind == TableColumn::kTimes || column.kind == TableColumn::kNumbers);
  });
  return fits_in_order(rows[0], formats, true) &&
         (is_typed || std::ranges::any_of(rows, [&](const Fields& row) {
            return fits_in_order(row, formats, false);
          }));
}

void Table::find_layout(const FormatSettings& formats) {
  const std::vector<Line> top = read_top(*file_);
  places_.assign(columns_.size(), Columns::kAbsent);
  dialect_.columns.emplace_back();
  if (top.empty()) return;
  std::array<std::vector<Fields>, kSeparators.size()> readings;
  for (std::size_t k = 0; k < readings.size(); ++k)
    readings.at(k) = split_all(top, kSeparators.at(k));
  for (const bool has_header : {true, false}) {
    for (std::size_t i = 0; i < top.size() * readings.size(); ++i) {
      const std::size_t at = i / readings.size();
      const std::span rows = std::span(readings.at(i % readings.size())).subspan(at);
      Fields titles = rows[0];
      drop_empty_columns(titles, has_header ? rows.subspan(1) : rows.first(1));
      if (has_header ? titles.size() < 2 || fits_in_order(rows[0], formats, false) ||
                           !match_titles(titles, rows.subspan(1), formats)
                     : !begins_rows(rows, formats))
        continue;
      if (!has_header) {
        // A first row that does not fit is not taken for a title.
        if (at > 0 && filled_width(rows.data()[-1]) >= titles.size()) break;
        titles.assign(columns_.size(), "");
        for (int k = 0; k < std::ssize(places_); ++k)
          places_[k] = columns_[k].is_required || columns_[k].kind != TableColumn::kNumbers
                           ? k
                           : Columns::kAbsent;
      }
      const std::size_t first = std::min(at + (has_header ? 1 : 0), top.size() - 1);
      dialect_ = {kSeparators.at(i % readings.size()),
                  top[at].number + (has_header ? 1 : 0),
                  has_header,
                  top[first].text.find('"') != std::string::npos,
                  titles,
                  {Columns()}};
      dialect_.lines_above = static_cast<std::int64_t>(at);
      if (has_header) dialect_.header = titles;
      return describe_columns(rows.subspan(has_header ? 1 : 0), formats);
    }
  }
  std::vector<std::string> needed;
  for (const TableColumn& column : columns_) needed.push_back(column.titles[0]);
  throw InputError(fmt::format("no line has the titles of its columns, which are {}; it begins {}",
                               fmt::join(needed, ","), quote(top[0].text)));
}

/// In the terms of a file of bars, so that the same code finds its formats.
void Table::describe_columns(std::span<const Fields> rows, const FormatSettings& formats) {
  Columns& roles = dialect_.columns[0];
  int last_required = 0;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!has(i)) continue;
    const TableColumn::Kind kind = columns_[i].kind;
    if (kind == TableColumn::kSymbols) roles.of[kSymbol] = places_[i];
    if (kind == TableColumn::kTimes)
      (roles.has(kTime) ? dialect_.second_time : roles.of[kTime]) = places_[i];
    if (kind == TableColumn::kNumbers) roles.extras.push_back(places_[i]);
    if (columns_[i].is_required || columns_[i].titles[0] == "fold")
      last_required = std::max(last_required, places_[i]);
  }
  dialect_.optional_fields = dialect_.titles.size() - 1 - last_required;
  TimeColumns top(rows, formats.time_format, roles.of[kSymbol]);
  for (const int place : other_places()) {
    if (columns_[0].titles[0] == "time" && title_fit(dialect_.titles[place], kClock) < kNoFit &&
        top.holds_clocks(place) && top.wants_clock(roles.of[kTime]))
      roles.of[kClock] = place;
  }
}

bool Table::is_row(const Fields& fields) const {
  const Columns& roles = dialect_.columns[0];
  if (dialect_.has_header && fields.size() >= dialect_.titles.size() &&
      std::equal(dialect_.titles.begin(), dialect_.titles.end(), fields.begin()))
    return false;
  const bool is_comment = fields[0].starts_with('#');
  const bool is_total = fields[0] == "Total" || fields[0] == "Sum" || fields[0] == "Average";
  if (is_comment || is_total) return roles.of[kSymbol] == 0 && symbols_.find(fields[0]);
  if (filled_width(fields) > 1) return true;
  return roles.of[kSymbol] == 0 ? symbols_.find(fields[0]).has_value()
                                : fields[0].find_first_of("0123456789") == 0;
}

std::vector<int> Table::other_places() const {
  std::set<int> used(places_.begin(), places_.end());
  used.insert(dialect_.columns[0].of[kClock]);
  std::vector<int> others;
  for (int place = 0; place < std::ssize(dialect_.titles); ++place) {
    if (!used.contains(place) && !dialect_.titles[place].empty()) others.push_back(place);
  }
  return others;
}

std::vector<std::string> Table::other_titles() const {
  std::vector<std::string> others;
  for (const int place : other_places()) others.push_back(dialect_.titles[place]);
  return others;
}

std::map<std::string, std::optional<std::int64_t>> Table::other_times() {
  std::map<std::string, std::optional<std::int64_t>> all;
  for (const int place : other_places()) {
    if (is_no_time(fields()[place])) continue;
    const std::optional<Stamp> stamp = times_.read(fields()[place]);
    all[dialect_.titles[place]] = stamp ? std::optional(stamp->time) : std::nullopt;
  }
  return all;
}

void Table::tell_of_unused(std::vector<std::string>& warnings,
                           std::span<const std::string> expected) const {
  std::vector<std::string> others = other_titles();
  const std::set<std::string> known(expected.begin(), expected.end());
  std::erase_if(others, [&](const std::string& title) { return known.contains(title); });
  if (!others.empty())
    warnings.push_back(
        fmt::format("{}: these columns are not used: {}", path_.string(), list_titles(others)));
  if (skipped_.holes > 0)
    warnings.push_back(fmt::format(
        "{}, line {}: it lacks its time or its symbol, and such rows are not used: {} in all",
        path_.string(), skipped_.first_hole, skipped_.holes));
  if (const std::int64_t notes = dialect_.lines_above + skipped_.notes; notes > 0)
    warnings.push_back(fmt::format("{}: lines that are taken for titles, notes or comments: {}",
                                   path_.string(), notes));
}

void Table::each_row(const std::function<void()>& use) {
  skipped_ = {};
  std::int64_t rows = 0;
  const Columns& roles = dialect_.columns[0];
  try {
    const SkippedLines notes =
        dialect_.each_row(*file_, [&](std::int64_t line, const Fields& fields) {
          std::tie(line_, fields_) = std::pair(line, &fields);
          if ((roles.has(kSymbol) && fields[roles.of[kSymbol]].empty()) ||
              (columns_[0].titles[0] == "time" && is_no_time(text(0)))) {
            // A line of totals has nothing in the columns that are read.
            const bool is_note = std::ranges::all_of(
                places_, [&](int place) { return is_blank(cell(fields, place)); });
            is_note ? take_for_note() : skipped_.add_hole(line);
            return true;
          }
          ++rows;
          try {
            use();
          } catch (const InputError& error) {
            if (std::string_view(error.what()).starts_with("line ")) throw;
            refuse_line(line, error.what());
          }
          return true;
        });
    skipped_.notes += notes.notes;
    skipped_.check_holes(rows);
  } catch (const InputError& error) {
    blame_file(path_, error);
  }
}

const std::string& Table::text(std::size_t column) const {
  static const std::string blank;
  return has(column) ? (*fields_)[places_[column]] : blank;
}

std::optional<double> Table::number(std::size_t column) const {
  if (is_blank(text(column))) return std::nullopt;
  return dialect_.number(text(column), columns_[column].titles[0]);
}

std::optional<double> Table::fraction(std::size_t column) const {
  const std::optional<double> value = number(column);
  return value && !text(column).ends_with('%') ? *value / units_[places_[column]] : value;
}

std::optional<TableTime> Table::time(std::size_t column) {
  if (is_no_time(text(column))) return std::nullopt;
  const std::optional<Stamp> stamp =
      dialect_.in_century(line_, times_.read(text(column), dialect_.clock_in(*fields_)));
  if (!stamp) refuse_time(line_, text(column), dialect_.clock_in(*fields_), dialect_);
  return TableTime{
      stamp->is_utc ? stamp->time : zone_.to_utc(stamp->time).time,
      stamp->is_midnight() ? std::optional(day_of(stamp->time + stamp->offset)) : std::nullopt};
}

std::unique_ptr<Table> open_beside_bars(const std::filesystem::path& path,
                                        const std::vector<TableColumn>& columns,
                                        const SymbolIndex& symbols, const FormatSettings& formats) {
  FormatSettings own = formats;
  own.are_for_bars = true;
  own.time_format.clear();
  try {
    return std::make_unique<Table>(path, columns, symbols, own);
  } catch (const InputError&) {
    if (formats.time_format.empty()) throw;
    own.time_format = formats.time_format;
    return std::make_unique<Table>(path, columns, symbols, own);
  }
}

}  // namespace lockstep
