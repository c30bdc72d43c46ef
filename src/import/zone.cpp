#include "lockstep/import/zone.hpp"

#include <date/tz.h>
#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <filesystem>
#include <fstream>
#include <map>
#include <regex>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/import/time_reader.hpp"

namespace lockstep {
namespace {

const date::time_zone* find_zone(const std::string& name) {
  const auto& zones = date::get_tzdb().zones;
  const auto found = std::ranges::find_if(
      zones, [&](const date::time_zone& zone) { return boost::iequals(zone.name(), name); });
  return found != zones.end() ? &*found : nullptr;
}

/// The summer time of all the years after those that a zone's file lists, from the file's last
/// line: EST5EDT,M3.2.0,M11.1.0. The date library's reader of such lines does not compile as C++20.
class YearlyRule {
 public:
  /// Nothing where the clocks no longer change.
  static std::optional<YearlyRule> of(const std::string& zone) {
    static const std::regex form(
        R"((?:<.*?>|[A-Z]+)([-+:\d]+)(?:<.*?>|[A-Z]+)([-+:\d]*),M(\d+)\.(\d)\.(\d)/?([-+:\d]*),M(\d+)\.(\d)\.(\d)/?([-+:\d]*))");
    const std::string line = last_line_of(zone);
    std::smatch parts;
    if (!std::regex_match(line, parts, form)) return std::nullopt;
    YearlyRule rule;
    rule.winter_ = -duration_of(parts[1]);
    rule.summer_ =
        parts.length(2) > 0 ? -duration_of(parts[2]) : rule.winter_ + std::chrono::hours(1);
    for (int i = 3; Change& change : rule.changes_) {
      change = {date::month(std::stoi(parts[i])), static_cast<unsigned>(std::stoi(parts[i + 1])),
                date::weekday(std::stoi(parts[i + 2])),
                parts.length(i + 3) > 0 ? duration_of(parts[i + 3]) : std::chrono::hours(2)};
      i += 4;
    }
    return rule;
  }

  /// The stretch between two changes in which a time lies.
  [[nodiscard]] date::sys_info around(date::sys_seconds time) const {
    const date::year year = date::year_month_day(date::floor<date::days>(time)).year();
    std::map<date::sys_seconds, std::chrono::seconds> offsets;
    for (const int later : {-1, 0, 1}) {
      offsets[changes_[0].in(year + date::years(later)) - winter_] = summer_;
      offsets[changes_[1].in(year + date::years(later)) - summer_] = winter_;
    }
    const auto next = offsets.upper_bound(time);
    return {std::prev(next)->first, next->first, std::prev(next)->second};
  }

 private:
  /// By the wall clock. The fifth week is the last.
  struct Change {
    date::month month{};
    unsigned week = 0;
    date::weekday weekday{};
    std::chrono::seconds time{};

    [[nodiscard]] date::sys_seconds in(date::year year) const {
      return (week == 5 ? date::sys_days(year / month / weekday[date::last])
                        : date::sys_days(year / month / weekday[week])) +
             time;
    }
  };

  static std::string last_line_of(const std::string& zone) {
    for (const std::filesystem::path folder : {LOCKSTEP_ZONE_FOLDER, "/usr/share/zoneinfo"}) {
      std::ifstream file(folder / zone, std::ios::binary);
      std::string last;
      for (std::string line; std::getline(file, line);) last = line;
      if (file.is_open()) return last;
    }
    throw InputError(fmt::format("the file of the zone {} was not found; install tzdata", zone));
  }

  /// As 5, or -9:30.
  static std::chrono::seconds duration_of(const std::string& text) {
    const std::size_t colon = text.find(':');
    const std::chrono::minutes minutes(
        colon == std::string::npos ? 0 : std::stoi(text.substr(colon + 1)));
    return std::chrono::hours(std::stoi(text)) + (text[0] == '-' ? -minutes : minutes);
  }

  std::chrono::seconds winter_{};
  std::chrono::seconds summer_{};
  std::array<Change, 2> changes_;
};

}  // namespace

/// The date library knows only the changes that a zone's file lists, which may end in 2007.
class Zone::Clocks {
 public:
  explicit Clocks(const date::time_zone& zone)
      : zone_(zone),
        listed_until_(zone.get_info(date::sys_days(date::year(2200) / 1 / 1)).begin),
        rule_(YearlyRule::of(zone.name())) {}

  [[nodiscard]] const std::string& name() const { return zone_.name(); }

  /// How far the clocks are ahead of UTC at a time.
  std::int64_t offset_at(std::int64_t time) {
    const auto second = date::floor<std::chrono::seconds>(
        date::sys_time<std::chrono::nanoseconds>(std::chrono::nanoseconds(time)));
    if (second < latest_.begin || second >= latest_.end) {
      latest_ = rule_ && second >= listed_until_ ? rule_->around(second) : zone_.get_info(second);
      if (second >= listed_until_) latest_.begin = std::max(latest_.begin, listed_until_);
    }
    return latest_.offset.count() * kSecond;
  }

 private:
  const date::time_zone& zone_;
  date::sys_seconds listed_until_;
  std::optional<YearlyRule> rule_;
  date::sys_info latest_{};
};

Zone::Zone(const std::string& name) {
  if (name.empty()) return;
  if (const auto midnight = TimeReader("ymd").read_clock("00:00 " + name);
      midnight && midnight->is_utc) {
    shift_ = midnight->time;
  } else if (const date::time_zone* zone = find_zone(name)) {
    named_ = std::make_shared<Clocks>(*zone);
  } else {
    std::vector<std::string> names;
    for (const date::time_zone& other : date::get_tzdb().zones) names.push_back(other.name());
    throw InputError(fmt::format("--timezone {} is neither an offset such as -05:00 nor a zone{}",
                                 quote(name),
                                 did_you_mean(boost::replace_all_copy(name, " ", "_"), names)));
  }
}

ZonedTime Zone::to_utc(std::int64_t wall_clock) {
  if (!named_) return {wall_clock + shift_};
  const std::int64_t before = named_->offset_at(wall_clock - kDay);
  const std::int64_t after = named_->offset_at(wall_clock + kDay);
  const auto fits = [&](std::int64_t offset) {
    return named_->offset_at(wall_clock - offset) == offset;
  };
  if (before == after) return {wall_clock - before};
  if (fits(before))
    return {wall_clock - before,
            static_cast<std::int32_t>(fits(after) ? (before - after) / kSecond : 0)};
  if (fits(after)) return {wall_clock - after};
  // Where clocks skip midnight, a date still stands for the start of its day.
  if (wall_clock % kDay == 0) return {wall_clock - before};
  throw InputError(
      fmt::format("the clocks of {} skip this time; is --timezone right?", named_->name()));
}

std::int64_t Zone::offset_at(std::int64_t time) {
  return named_ ? named_->offset_at(time) : -shift_;
}

}  // namespace lockstep
