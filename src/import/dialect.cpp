#include "lockstep/import/dialect.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include <boost/algorithm/string/predicate.hpp>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_survey.hpp"

namespace lockstep {
namespace {

/// Its first field is then a symbol, whatever else that looks like.
bool begins_with_symbol(const Fields& fields, const Columns& columns, TimeSurvey& any_time) {
  return columns.of[kSymbol] == 0 && any_time.fits(cell(fields, columns.of[kTime]));
}

/// A note is a spreadsheet's row of totals. Or else its time does not begin with a digit, and it
/// has no price, or no digit in its time.
bool is_note(const Fields& fields, const Columns& columns, TimeSurvey& any_time) {
  const auto at = [&](Role role) { return cell(fields, columns.of[role]); };
  if (fields[0] == "Total" || fields[0] == "Sum" || fields[0] == "Average")
    return !begins_with_symbol(fields, columns, any_time);
  const std::size_t digit = at(kTime).find_first_of("0123456789");
  if (digit == 0 || at(kTime).starts_with('-')) return false;
  if (at(kTime).empty()) return std::ranges::none_of(fields, looks_like_number);
  return digit == std::string_view::npos ||
         (!looks_like_number(at(kClose)) && !any_time.fits(at(kTime)));
}

void check_width(std::int64_t line, const Fields& fields, std::size_t columns,
                 std::size_t optional) {
  if (fields.size() + optional < columns) {
    refuse_line(line, fmt::format("{} fields where there are {} columns; is the file cut off?",
                                  fields.size(), columns));
  }
  if (filled_width(fields) > columns) {
    refuse_line(
        line,
        fmt::format(
            "{} fields where there are {} columns; a value that holds the separator needs quotes",
            fields.size(), columns));
  }
}

}  // namespace

double Dialect::number(const std::string& text, std::string_view what) const {
  if (const auto value = parse_number(text, decimal)) return *value;
  if (!looks_like_number(text))
    throw InputError(fmt::format("the {} is {}, not a finite number", what, quote(text)));
  throw InputError(fmt::format(
      "the {} {} does not have a decimal {}, as the file is taken to; see --decimal-comma", what,
      quote(text), decimal == '.' ? "point" : "comma"));
}

double Dialect::value(const std::string& text, const std::string& title) const {
  const std::string_view size = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
  if (is_blank(text) || is_word(size, "nan") || is_word(size, "inf") || is_word(size, "infinity"))
    return NAN;
  if (is_word(text, "true") || is_word(text, "false")) return text.size() == 4 ? 1 : 0;
  const std::optional<double> plain = parse_number(text, decimal);
  return plain ? *plain : number(text, "column " + quote(title));
}

bool is_no_time(const std::string& text) {
  return is_blank(text) || is_word(text, "nat") || is_word(text, "nan") ||
         text.starts_with("9999-") || text == "99991231" || text.ends_with("/9999") ||
         text.ends_with(".9999");
}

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
  TimeSurvey any_time("");
  std::int64_t notes = 0;
  std::pair<std::int64_t, std::string> stray;
  while (const auto text = lines.next()) {
    if (lines.number() < first_line) continue;
    const bool is_whole = split_line(*text, separator, fields);
    if (text->starts_with('#') &&
        !(is_whole && (is_row ? is_row(fields) : begins_with_symbol(fields, columns[0], any_time))))
      continue;
    if (!is_whole) refuse_line(lines.number(), "a quote is never closed");
    if (is_row ? !is_row(fields) : is_note(fields, columns[0], any_time)) {
      // Files that were joined end to end repeat all that stands above their bars.
      const bool is_header = fields.size() >= titles.size() &&
                             std::equal(titles.begin(), titles.end(), fields.begin());
      if (notes++ == 0) stray = {lines.number(), std::string(*text)};
      if (is_header) notes = 0;
      continue;
    }
    if (notes > 0)
      refuse_line(stray.first, fmt::format("{} stands among the {}, and is none",
                                           quote(stray.second), is_row ? "rows" : "bars"));
    check_width(lines.number(), fields, titles.size(), optional_fields);
    if (fields.size() < titles.size()) fields.resize(titles.size());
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

void refuse_time(std::int64_t line, const Fields& fields, const Dialect& dialect, int column) {
  const std::string& text = fields[column];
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

}  // namespace lockstep
