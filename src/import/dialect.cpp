#include "lockstep/import/dialect.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_survey.hpp"

namespace lockstep {
namespace {

enum class LineKind { kRow, kComment, kNote, kHole };

/// Of a line in a file of bars.
LineKind kind_of(const Fields& fields, bool has_hash, const Dialect& dialect,
                 TimeSurvey& any_time) {
  const Columns& columns = dialect.columns[0];
  const auto at = [&](Role role) { return cell(fields, columns.of[role]); };
  // With a symbol and a time it is a bar, whatever its first field looks like.
  if (has_hash || fields[0] == "Total" || fields[0] == "Sum" || fields[0] == "Average") {
    if (!at(kSymbol).empty() && any_time.fits(at(kTime))) return LineKind::kRow;
    return has_hash ? LineKind::kComment : LineKind::kNote;
  }
  if (is_blank(at(kTime)))
    return std::ranges::any_of(fields, looks_like_number) || std::ranges::all_of(fields, is_blank)
               ? LineKind::kHole
               : LineKind::kNote;
  const std::size_t digit = at(kTime).find_first_of("0123456789");
  if (digit != 0 && !at(kTime).starts_with('-') &&
      (digit == std::string_view::npos ||
       (!looks_like_number(at(kClose)) && !any_time.fits(at(kTime)))))
    return LineKind::kNote;
  if (fields.size() >= dialect.titles.size())
    return columns.has(kClock) && is_blank(at(kClock)) ? LineKind::kHole : LineKind::kRow;
  // A short row with numbers is refused, since any of its fields may be the one that is lacking.
  const bool has_time_alone =
      any_time.fits(at(kTime)) &&
      std::none_of(fields.begin() + columns.of[kTime] + 1, fields.end(), looks_like_number);
  return has_time_alone ? LineKind::kHole : LineKind::kRow;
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

void SkippedLines::check_holes(std::int64_t rows) const {
  if (holes > 3 ? 10 * holes > rows : holes >= rows && holes > 0)
    refuse_line(first_hole, fmt::format("it lacks its time, its symbol or all else, as {} of the "
                                        "{} rows do; fill those in, or take them out",
                                        holes, holes + rows));
}

double Dialect::number(const std::string& text, std::string_view what) const {
  if (is_blank(text)) return NAN;
  if (const auto value = parse_number(text, decimal)) return *value;
  if (!looks_like_number(text))
    throw InputError(fmt::format("the {} is {}, not a finite number", what, quote(text)));
  throw InputError(
      fmt::format("the {} {} does not have a decimal {}, as the file is taken to; write all its "
                  "numbers in one way, which --decimal-point or --decimal-comma can name",
                  what, quote(text), decimal == '.' ? "point" : "comma"));
}

double Dialect::value(const std::string& text, const std::string& title) const {
  const std::string_view size = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
  if (is_blank(text) || is_word(size, "inf") || is_word(size, "infinity")) return NAN;
  if (is_word(text, "true") || is_word(text, "false")) return text.size() == 4 ? 1 : 0;
  const std::optional<double> plain = parse_number(text, decimal);
  return plain ? *plain : number(text, "column " + quote(title));
}

bool is_no_time(const std::string& text) {
  return is_blank(text) || text.starts_with("9999-") || text == "99991231" ||
         text.ends_with("/9999") || text.ends_with(".9999");
}

std::optional<Stamp> Dialect::in_century(std::int64_t line, std::optional<Stamp> stamp) const {
  const auto after = centuries_back.upper_bound(line);
  return stamp && after != centuries_back.begin()
             ? centuries_earlier(*stamp, std::prev(after)->second)
             : stamp;
}

std::string Dialect::clock_of(const std::string& text) const {
  // A dash is no time, so a row that lacks one is not read as midnight.
  if (text.empty()) return "-";
  return is_digits(text) ? fmt::format("{:0>{}}", text, std::max<std::size_t>(clock_digits, 1))
                         : text;
}

std::string Dialect::clock_in(const Fields& fields) const {
  return columns[0].has(kClock) ? clock_of(fields[columns[0].of[kClock]]) : "";
}

SkippedLines Dialect::each_row(const TextFile& file,
                               const std::function<bool(std::int64_t, const Fields&)>& use) const {
  Lines lines(file);
  Fields fields;
  TimeSurvey any_time(time_format);
  SkippedLines skipped;
  std::optional<Line> stray;  // The first note since the last header.
  while (const auto text = lines.next()) {
    if (lines.number() < first_line) continue;
    const bool has_hash = text->starts_with('#');
    const bool is_whole = split_line(*text, separator, fields);
    if (!is_whole && !has_hash) refuse_line(lines.number(), "a quote is never closed");
    LineKind kind = has_hash ? LineKind::kComment : LineKind::kNote;
    if (is_whole && !is_row) kind = kind_of(fields, has_hash, *this, any_time);
    if (is_whole && is_row && is_row(fields)) kind = LineKind::kRow;
    if (kind == LineKind::kHole) skipped.add_hole(lines.number());
    if (kind == LineKind::kComment || kind == LineKind::kNote) ++skipped.notes;
    if (kind == LineKind::kNote && !stray) stray = {lines.number(), std::string(*text)};
    // Files that were joined end to end repeat all that stands above their bars.
    if (kind == LineKind::kNote && fields.size() >= header.size() && !header.empty() &&
        std::equal(header.begin(), header.end(), fields.begin()))
      stray.reset();
    if (kind != LineKind::kRow) continue;
    if (stray)
      refuse_line(
          stray->number,
          fmt::format("{} stands among the {}, and is none; a # before it makes it a comment",
                      quote(stray->text), is_row ? "rows" : "bars"));
    check_width(lines.number(), fields, titles.size(), optional_fields);
    if (fields.size() < titles.size()) fields.resize(titles.size());
    if (lines.is_unended())
      std::tie(skipped.open_row, skipped.open_line) = std::pair(fields, lines.number());
    if (!use(lines.number(), fields)) break;
  }
  return skipped;
}

std::vector<int> Dialect::unused_columns() const {
  std::vector<bool> is_used(titles.size());
  for (const Columns& own : columns) {
    for (const std::span<const int> some :
         {std::span<const int>(own.of), {own.extras}, {own.kept}}) {
      for (const int column : some) {
        if (column != Columns::kAbsent) is_used[column] = true;
      }
    }
  }
  std::vector<int> unused;
  for (int column = 0; column < std::ssize(titles); ++column) {
    if (!is_used[column]) unused.push_back(column);
  }
  return unused;
}

std::string Dialect::name_of(int column) const {
  return cell(header, column).empty() ? fmt::to_string(column + 1) : quote(header[column]);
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
    roles.push_back(fmt::format("{} {}", kRoleNames.at(role), name_of(column)));
  }
  std::vector<std::string> unused;
  for (const int column : unused_columns()) unused.push_back(name_of(column));
  const std::string layout =
      is_frame ? "typed columns"
               : fmt::format("{}{}, decimal {}", separators.at(separator),
                             has_header ? "" : ", no header", decimal == '.' ? "point" : "comma");
  return fmt::format(
      "columns   {}\n{}format    {}; times: {}\n", fmt::join(roles, ", "),
      unused.empty() ? "" : fmt::format("unused    columns {}\n", fmt::join(unused, ", ")), layout,
      formats.contains(time_format) ? formats.at(time_format) : time_format);
}

void refuse_time(std::int64_t line, const std::string& text, const std::string& clock,
                 const Dialect& dialect) {
  const std::string shown = quote(clock.empty() ? text : fmt::format("{} {}", text, clock));
  if (looks_like_number(text) && text.find_first_of("eE") != std::string::npos) {
    refuse_line(line,
                fmt::format("the time {} has lost its digits, as long numbers do in a spreadsheet; "
                            "use the original file, or another column by --columns time=TITLE",
                            shown));
  }
  const bool is_first = line == dialect.first_line;
  refuse_line(line,
              fmt::format("the time {} {}; --time-format takes a pattern, in which %Y, %m, %d, %H, "
                          "%M and %S stand for the parts",
                          shown,
                          is_first ? "is in no known format, or outside 1850 to 2135"
                                   : "is not written as those above it are, or does not exist"));
}

}  // namespace lockstep
