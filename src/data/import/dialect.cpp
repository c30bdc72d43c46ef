#include "lockstep/data/import/dialect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/import/numbers.hpp"
#include "lockstep/data/import/time_survey.hpp"

namespace lockstep {
namespace {

/// A note's time does not begin with a digit, and it has no price, or else no digit in its time.
bool is_note(const Fields& fields, const Columns& columns) {
  const auto at = [&](Role role) {
    return columns.of[role] < std::ssize(fields) ? std::string_view(fields[columns.of[role]]) : "";
  };
  if (fields[0] == "Total" || fields[0] == "Sum" || fields[0] == "Average") return true;
  const std::size_t digit = at(kTime).find_first_of("0123456789");
  if (digit == 0 || at(kTime).starts_with('-')) return false;
  if (at(kTime).empty()) return std::ranges::none_of(fields, looks_like_number);
  return digit == std::string_view::npos ||
         (!looks_like_number(at(kClose)) && !TimeSurvey("").fits(at(kTime)));
}

/// Finds the decimal mark, in the first number that only one of them can read.
class DecimalSurvey {
 public:
  explicit DecimalSurvey(const Dialect& dialect)
      : dialect_(dialect), is_used_(dialect.titles.size()) {
    for (const Columns& columns : dialect.columns) {
      for (int role = kOpen; role < kRoles; ++role) {
        if (columns.of[role] != Columns::kAbsent) is_used_[columns.of[role]] = true;
      }
    }
  }

  void add(std::int64_t line, const Fields& fields) {
    for (int column = 0; column < std::ssize(is_used_) && mark == 0; ++column) {
      const std::string& text = fields[column];
      if (text.find_first_of(".,") == std::string::npos || column == dialect_.columns[0].of[kTime])
        continue;
      const bool fits_point = parse_number(text, '.').has_value();
      if (fits_point != parse_number(text, ',').has_value()) {
        (is_used_[column] ? mark : hint_) = fits_point ? '.' : ',';
      } else if (fits_point && is_used_[column] && doubt_.find(',') == std::string::npos) {
        std::tie(doubt_, doubt_line_) = std::pair(text, line);
      }
    }
  }

  /// Between bare commas or tabs, 1.234 is taken at its word.
  [[nodiscard]] char verdict() const {
    if (mark != 0 || hint_ != 0) return mark != 0 ? mark : hint_;
    const bool is_plain =
        doubt_.find(',') == std::string::npos && dialect_.separator != ';' && !dialect_.is_quoted;
    if (doubt_.empty() || is_plain) return '.';
    refuse_line(doubt_line_, fmt::format("no number shows whether {} has decimals or thousands; "
                                         "pass --decimal-point or --decimal-comma",
                                         quote(doubt_)));
  }

  char mark = 0;

 private:
  const Dialect& dialect_;
  std::vector<bool> is_used_;
  char hint_ = 0;  ///< From a column that is not used.
  std::string doubt_;
  std::int64_t doubt_line_ = 0;
};

}  // namespace

std::string Dialect::clock_in(const Fields& fields) const {
  if (!columns[0].has(kClock)) return "";
  const std::string& text = fields[columns[0].of[kClock]];
  // A dash is no time, so a row that lacks one is refused.
  if (text.empty()) return "-";
  return is_digits(text) ? fmt::format("{:0>{}}", text, std::max<std::size_t>(clock_digits, 1))
                         : text;
}

std::int64_t Dialect::each_row(const TextFile& file,
                               const std::function<bool(std::int64_t, const Fields&)>& use) const {
  Lines lines(file);
  Fields fields;
  std::int64_t notes = 0;
  std::pair<std::int64_t, std::string> stray;
  while (const auto text = lines.next()) {
    if (lines.number() < first_line || text->starts_with('#')) continue;
    if (!split_line(*text, separator, fields))
      refuse_line(lines.number(), "a quote is never closed");
    if (is_note(fields, columns[0])) {
      // Files that were joined end to end repeat all that stands above their bars.
      const bool is_header = fields.size() >= titles.size() &&
                             std::equal(titles.begin(), titles.end(), fields.begin());
      if (notes++ == 0) stray = {lines.number(), std::string(*text)};
      if (is_header) notes = 0;
      continue;
    }
    if (notes > 0)
      refuse_line(stray.first,
                  fmt::format("{} stands among the bars, and is none", quote(stray.second)));
    if (fields.size() < titles.size()) {
      refuse_line(lines.number(),
                  fmt::format("{} fields where there are {} columns; is the file cut off?",
                              fields.size(), titles.size()));
    }
    if (std::any_of(fields.begin() + std::ssize(titles), fields.end(),
                    [](const std::string& field) { return !field.empty(); })) {
      refuse_line(
          lines.number(),
          fmt::format(
              "{} fields where there are {} columns; a value that holds the separator needs quotes",
              fields.size(), titles.size()));
    }
    if (!use(lines.number(), fields)) break;
  }
  return notes;
}

std::string Dialect::describe() const {
  const std::map<char, const char*> separators{
      {',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "bars"}};
  const std::map<std::string, std::string> formats{
      {"ymd", "dates with the year first or the month's name"},
      {"dmy", "dates with the day first"},
      {"mdy", "dates with the month first"},
      {"epoch", "counted from 1970"}};
  std::vector<std::string> roles;
  for (int role = 0; role < kRoles; ++role) {
    const int column = columns[0].of[role];
    if (column == Columns::kAbsent) continue;
    roles.push_back(fmt::format("{} {}", kRoleNames.at(role),
                                has_header ? quote(titles[column]) : fmt::to_string(column + 1)));
  }
  return fmt::format("columns   {}\nformat    {}{}, decimal {}; times: {}\n",
                     fmt::join(roles, ", "), separators.at(separator),
                     has_header ? "" : ", no header", decimal == '.' ? "point" : "comma",
                     formats.contains(time_format) ? formats.at(time_format) : time_format);
}

void refuse_time(std::int64_t line, const Fields& fields, const Dialect& dialect) {
  const std::string& text = fields[dialect.columns[0].of[kTime]];
  const std::string clock = dialect.clock_in(fields);
  const std::string shown = quote(clock.empty() ? text : fmt::format("{} {}", text, clock));
  if (looks_like_number(text) && text.find_first_of("eE") != std::string::npos) {
    refuse_line(line,
                fmt::format("the time {} has lost its digits, as long numbers do in a spreadsheet; "
                            "use the original file, or another column by --columns time=TITLE",
                            shown));
  }
  const bool is_first = line == dialect.first_line;
  refuse_line(
      line,
      fmt::format("the time {} {}; --time-format takes a pattern such as '%d/%m/%Y %H:%M'", shown,
                  is_first ? "is in no known format, or outside 1850 to 2135"
                           : "is not written as those above it are, or does not exist"));
}

void settle_formats(const TextFile& file, const ImportSettings& settings, Dialect& dialect) {
  TimeSurvey times(settings.time_format);
  DecimalSurvey decimals(dialect);
  if (settings.decimal_comma) decimals.mark = ',';
  if (settings.decimal_point || file.is_converted()) decimals.mark = '.';
  const Columns& columns = dialect.columns[0];
  std::int64_t rows = 0;
  dialect.each_row(file, [&](std::int64_t line, const Fields& fields) {
    ++rows;
    const bool is_compact = columns.has(kClock) && is_digits(fields[columns.of[kClock]]);
    if (is_compact)
      dialect.clock_digits = std::max(dialect.clock_digits, fields[columns.of[kClock]].size());
    if (!times.add(fields[columns.of[kTime]], is_compact ? "" : dialect.clock_in(fields)))
      refuse_time(line, fields, dialect);
    decimals.add(line, fields);
    return !times.is_settled() || decimals.mark == 0 || (is_compact && dialect.clock_digits < 6);
  });
  if (rows == 0)
    refuse_line(dialect.first_line,
                fmt::format("the column {} holds no times; --columns time=TITLE names another",
                            quote(dialect.titles[columns.of[kTime]])));
  dialect.time_format = settings.time_format.empty() ? times.format() : settings.time_format;
  dialect.decimal = decimals.verdict();
}

}  // namespace lockstep
