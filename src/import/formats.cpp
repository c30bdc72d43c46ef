#include "lockstep/import/formats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/core/text.hpp"
#include "lockstep/features/parser.hpp"
#include "lockstep/import/centuries.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_survey.hpp"
#include "lockstep/import/zone.hpp"

namespace lockstep {
namespace {

/// Finds the decimal mark, in the first number that only one of them can read.
class DecimalSurvey {
 public:
  explicit DecimalSurvey(const Dialect& dialect)
      : dialect_(dialect), is_used_(dialect.titles.size()) {
    for (const Columns& columns : dialect.columns) {
      for (int role = kOpen; role < kRoles; ++role) {
        if (columns.of[role] != Columns::kAbsent && role != kContract)
          is_used_[columns.of[role]] = true;
      }
      for (const int extra : columns.extras) is_used_[extra] = true;
      // A vwap is written as the prices are.
      for (const int kept : columns.kept) {
        if (kept != Columns::kAbsent && field_name(dialect.titles[kept]) != "vwap")
          is_used_[kept] = true;
      }
    }
  }

  void add(std::int64_t line, const Fields& fields) {
    for (int column = 0; column < std::ssize(is_used_) && mark == 0; ++column) {
      const std::string& text = fields[column];
      if (text.find_first_of(".,") == std::string::npos ||
          column == dialect_.columns[0].of[kTime] || column == dialect_.columns[0].of[kSymbol] ||
          column == dialect_.second_time)
        continue;
      const bool fits_point = parse_number(text, '.').has_value();
      if (fits_point != parse_number(text, ',').has_value()) {
        (is_used_[column] ? mark : hint_) = fits_point ? '.' : ',';
      } else if (fits_point && is_used_[column] && doubt_.find(',') == std::string::npos) {
        std::tie(doubt_, doubt_line_) = std::pair(text, line);
      }
    }
  }

  [[nodiscard]] bool is_between_bare_commas() const {
    return dialect_.separator == ',' && !dialect_.is_quoted &&
           doubt_.find(',') == std::string::npos;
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

/// That of a file's times, where they have no offsets and no flag names one. `text` and `clock`
/// are the first.
std::string own_zone(const Dialect& dialect, const std::string& text, const std::string& clock) {
  const std::optional<Stamp> stamp = TimeReader(dialect.time_format).read(text, clock);
  if (!stamp || stamp->is_utc) return "";
  const char* way_on =
      "pass --timezone ZONE, with a name of the form Area/City, or an offset from UTC";
  if (dialect.time_format.find("%Z") != std::string::npos)
    throw InputError(fmt::format("the zone of {} could be several; {}", quote(text), way_on));
  for (const Role role : {kClock, kTime}) {
    const std::string title(cell(dialect.has_titled_prices ? dialect.titles : dialect.header,
                                 dialect.columns[0].of[role]));
    const std::optional<std::string> zone = zone_in_title(title);
    if (zone && !zone->empty()) return *zone;
    // A bare date is the same in any zone.
    if (zone && (!clock.empty() || !stamp->is_midnight() || text.find(':') != std::string::npos ||
                 text.size() > 10))
      throw InputError(fmt::format("the title {} seems to name a zone, and it could be several; {}",
                                   quote(title), way_on));
  }
  return "";
}

}  // namespace

void check_formats(const FormatSettings& settings) {
  if (settings.decimal_comma && settings.decimal_point)
    throw InputError("--decimal-comma and --decimal-point contradict each other");
  std::ignore = Zone(settings.timezone);
  if (!settings.encoding.empty()) check_encoding(settings.encoding);
  if (!settings.time_format.empty()) std::ignore = TimeReader(settings.time_format);
}

void choose_formats(const TextFile& file, const FormatSettings& settings, Dialect& dialect) {
  TimeSurvey times(settings.time_format);
  DecimalSurvey decimals(dialect);
  const char given = settings.decimal_comma ? ',' : settings.decimal_point ? '.' : 0;
  dialect.is_frame = file.is_frame();
  decimals.mark = file.is_frame() ? '.' : settings.are_for_bars ? '\0' : given;
  const Columns& columns = dialect.columns[0];
  std::int64_t stamps = 0;
  std::array<std::string, 2> first;  // A time and its clock.
  dialect.each_row(file, [&](std::int64_t line, const Fields& fields) {
    const bool is_compact = columns.has(kClock) && is_digits(fields[columns.of[kClock]]);
    if (is_compact)
      dialect.clock_digits = std::max(dialect.clock_digits, fields[columns.of[kClock]].size());
    for (const int column : {columns.of[kTime], dialect.second_time}) {
      if (column == Columns::kAbsent || (dialect.is_row && is_no_time(fields[column]))) continue;
      if (stamps++ == 0) first = {fields[column], is_compact ? "00:00" : dialect.clock_in(fields)};
      if (!times.add(fields[column], is_compact ? "" : dialect.clock_in(fields)))
        refuse_time(line, fields[column], dialect.clock_in(fields), dialect);
    }
    decimals.add(line, fields);
    return (columns.has(kTime) && !times.is_decided()) || decimals.mark == 0 ||
           (is_compact && dialect.clock_digits < 6);
  });
  if (stamps == 0 && !dialect.is_row)
    refuse_line(dialect.first_line,
                fmt::format("the column {} holds no times; --columns time=TITLE names another",
                            quote(dialect.titles[columns.of[kTime]])));
  dialect.time_format = settings.time_format;
  if (settings.time_format.empty()) dialect.time_format = stamps > 0 ? times.format() : "ymd";
  // Between bare commas there is no decimal comma, whatever the bars beside this file have.
  const bool takes_given =
      given != 0 && !(settings.are_for_bars && decimals.is_between_bare_commas());
  dialect.decimal = decimals.mark == 0 && takes_given ? given : decimals.verdict();
  if (TimeReader reader(dialect.time_format); reader.read(first[0]) &&
                                              reader.has_lacked_century() &&
                                              dialect.second_time == Columns::kAbsent)
    dialect.centuries_back = find_centuries(file, dialect);
  dialect.zone = settings.timezone.empty() && stamps > 0 ? own_zone(dialect, first[0], first[1])
                                                         : settings.timezone;
}

}  // namespace lockstep
