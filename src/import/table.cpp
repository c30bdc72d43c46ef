#include "lockstep/import/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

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
  if (boost::iequals(title, column.titles[0])) return -1;
  if (column.kind == TableColumn::kSymbols) return title_fit(title, kSymbol);
  if (column.titles[0] == "time") return title_fit(title, kTime);
  const auto found = std::ranges::find(column.titles, plain_title(title));
  return found != column.titles.end() ? static_cast<int>(found - column.titles.begin()) : kNoFit;
}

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
             const SymbolIndex& symbols, const FormatSettings& formats)
    : path_(path), columns_(std::move(columns)), symbols_(symbols), zone_(formats.timezone) {
  check_formats(formats);
  try {
    file_ = std::make_unique<TextFile>(path, formats.encoding);
    find_layout(formats);
    dialect_.is_row = [this](const Fields& fields) { return is_row(fields); };
    choose_formats(*file_, formats, dialect_);
    times_ = TimeReader(dialect_.time_format);
    zone_ = Zone(dialect_.zone);
  } catch (const InputError& error) {
    blame_file(path, error);
  }
}

/// Sets the places, and returns whether these are the titles of the required columns.
bool Table::match_titles(const Fields& titles, std::span<const Fields> below,
                         const FormatSettings& formats) {
  places_.assign(columns_.size(), Columns::kAbsent);
  const auto is_free = [&](int place) { return std::ranges::count(places_, place) == 0; };
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const bool is_time = columns_[i].titles[0] == "time";
    std::vector<std::pair<int, int>> fits;
    for (int place = 0; place < std::ssize(titles); ++place) {
      int fit = is_free(place) ? fit_of(titles[place], columns_[i]) : kNoFit;
      // pandas gives its index no title, and a column of clocks belongs to one of dates.
      if (is_time && titles[place].empty() &&
          TimeColumns(below, formats.time_format).holds_times(place))
        fit = kLooseFit;
      if (is_time && fit < kLooseFit && !below.empty() && cell(below[0], place).find(':') < 3)
        fit = kLooseFit;
      if (fit < kNoFit) fits.emplace_back(fit, place);
    }
    std::ranges::sort(fits);
    if (fits.size() > 1 && fits[0].first == fits[1].first) {
      throw InputError(fmt::format("the columns {} and {} could both be the {}",
                                   quote(titles[fits[0].second]), quote(titles[fits[1].second]),
                                   columns_[i].titles[0]));
    }
    if (!fits.empty()) places_[i] = fits[0].second;
  }
  const auto is_lacking = [&](std::size_t i) { return columns_[i].is_required && !has(i); };
  const std::size_t last =
      std::ranges::find(columns_.rbegin(), columns_.rend(), true, &TableColumn::is_required)
          .base() -
      columns_.begin() - 1;
  std::vector<int> free;
  for (int place = 0; place < std::ssize(titles); ++place) {
    if (is_free(place) && (titles.size() == 2 || !titles[place].empty())) free.push_back(place);
  }
  if (is_lacking(last) && last > 0 && free.size() == 1 &&
      columns_[last].kind != TableColumn::kTimes)
    places_[last] = free[0];
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (is_lacking(i)) return false;
  }
  return true;
}

bool Table::fits_in_order(const Fields& row, const FormatSettings& formats) const {
  if (row.size() < 2 || filled_width(row) > columns_.size()) return false;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string text(cell(row, static_cast<int>(i)));
    const TableColumn::Kind kind = columns_[i].kind;
    const bool fits = kind == TableColumn::kSymbols ? symbols_.find(text).has_value()
                      : kind == TableColumn::kTimes
                          ? TimeSurvey(formats.time_format).fits(text)
                          : kind == TableColumn::kWords || looks_like_number(text);
    // Which of the optional numbers a row gives cannot be guessed.
    if (text.empty() ? columns_[i].is_required
                     : !fits || (!columns_[i].is_required && kind == TableColumn::kNumbers))
      return false;
  }
  return true;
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
      if (has_header ? titles.size() < 2 || fits_in_order(rows[0], formats) ||
                           !match_titles(titles, rows.subspan(1), formats)
                     : !fits_in_order(rows[0], formats))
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
  for (int place = 0; place < std::ssize(dialect_.titles) && columns_[0].titles[0] == "time";
       ++place) {
    if (std::ranges::count(places_, place) == 0 &&
        title_fit(dialect_.titles[place], kClock) < kNoFit && top.holds_clocks(place) &&
        top.wants_clock(roles.of[kTime]))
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

std::vector<std::string> Table::other_titles() const {
  std::vector<std::string> others;
  for (int place = 0; place < std::ssize(dialect_.titles); ++place) {
    if (std::ranges::count(places_, place) == 0 && place != dialect_.columns[0].of[kClock] &&
        !dialect_.titles[place].empty())
      others.push_back(dialect_.titles[place]);
  }
  return others;
}

void Table::tell_of_unused(std::vector<std::string>& warnings,
                           std::span<const std::string> expected) const {
  std::vector<std::string> others = other_titles();
  std::erase_if(others,
                [&](const std::string& title) { return std::ranges::count(expected, title) > 0; });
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
            skipped_.add_hole(line);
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
    skipped_.notes = notes.notes;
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

std::optional<TableTime> Table::time(std::size_t column) {
  if (is_no_time(text(column))) return std::nullopt;
  const std::optional<Stamp> stamp = times_.read(text(column), dialect_.clock_in(*fields_));
  if (!stamp) refuse_time(line_, text(column), dialect_.clock_in(*fields_), dialect_);
  return TableTime{stamp->is_utc ? stamp->time : zone_.to_utc(stamp->time).time,
                   stamp->time % kDay == 0 ? std::optional(day_of(stamp->time)) : std::nullopt};
}

std::unique_ptr<Table> open_beside_bars(const std::filesystem::path& path,
                                        const std::vector<TableColumn>& columns,
                                        const SymbolIndex& symbols, const FormatSettings& formats) {
  try {
    return std::make_unique<Table>(
        path, columns, symbols,
        FormatSettings{.timezone = formats.timezone, .encoding = formats.encoding});
  } catch (const InputError&) {
    if (formats.time_format.empty() && !formats.decimal_comma && !formats.decimal_point) throw;
    return std::make_unique<Table>(path, columns, symbols, formats);
  }
}

}  // namespace lockstep
