#include "lockstep/import/zone.hpp"

#include <date/tz.h>
#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/import/time_reader.hpp"

namespace lockstep {

Zone::Zone(const std::string& name) {
  if (name.empty()) return;
  if (const auto midnight = TimeReader("ymd").read_clock("00:00 " + name);
      midnight && midnight->is_utc) {
    shift_ = midnight->time;
    return;
  }
  std::vector<std::string> names;
  for (const date::time_zone& zone : date::get_tzdb().zones) {
    if (boost::iequals(zone.name(), name)) named_ = &zone;
    names.push_back(zone.name());
  }
  if (named_ != nullptr) return;
  throw InputError(
      fmt::format("--timezone {} is neither an offset such as -05:00 nor a zone; did you mean {}?",
                  quote(name), nearest_word(name, names)));
}

ZonedTime Zone::to_utc(std::int64_t wall_clock) const {
  if (named_ == nullptr) return {wall_clock + shift_};
  const date::local_info info = named_->get_info(
      date::local_time<std::chrono::nanoseconds>(std::chrono::nanoseconds(wall_clock)));
  // Where clocks skip midnight, a date still stands for the start of its day.
  if (info.result == date::local_info::nonexistent && wall_clock % kDay != 0) {
    throw InputError(
        fmt::format("the clocks of {} skip this time; is --timezone right?", named_->name()));
  }
  const auto repeat = info.result == date::local_info::ambiguous
                          ? (info.first.offset - info.second.offset).count()
                          : 0;
  return {wall_clock - info.first.offset.count() * kSecond, static_cast<std::int32_t>(repeat)};
}

}  // namespace lockstep
