#include <date/tz.h>

#include <boost/algorithm/string/predicate.hpp>
#include <map>
#include <regex>

#include "lockstep/import/titles.hpp"
#include "lockstep/import/zone.hpp"

namespace lockstep {
namespace {

bool is_zone(const std::string& name) {
  return std::ranges::any_of(date::get_tzdb().zones, [&](const date::time_zone& zone) {
    return boost::iequals(zone.name(), name);
  });
}

/// Whether a word names a place or a zone, and leaves its offset or its summer time open.
bool is_vague_zone(const std::string& word) {
  static const std::regex vague(
      "(ak|nz|a[ecw]?|[cehmnp])[sd]t|(b|i|sa|[cew]e)st|brt|mesz|eastern|central|pacific|mountain|"
      "european|standard|daylight|summer|india|china|beijing|mumbai");
  return std::regex_match(word, vague) ||
         std::ranges::any_of(date::get_tzdb().zones, [&](const date::time_zone& zone) {
           return word.size() > 3 && boost::iends_with(zone.name(), "/" + word);
         });
}

/// One or two words of a title. Those of two letters count only at its end.
std::optional<std::string> known_zone(const std::string& words) {
  static const std::map<std::string, std::string> zones{{"utc", "UTC"},
                                                        {"gmt", "UTC"},
                                                        {"z", "UTC"},
                                                        {"universal", "UTC"},
                                                        {"greenwich", "UTC"},
                                                        {"et", "America/New_York"},
                                                        {"ny", "America/New_York"},
                                                        {"newyork", "America/New_York"},
                                                        {"chicago", "America/Chicago"},
                                                        {"london", "Europe/London"},
                                                        {"wet", "Europe/Lisbon"},
                                                        {"cet", "Europe/Brussels"},
                                                        {"mez", "Europe/Berlin"},
                                                        {"eet", "Europe/Athens"},
                                                        {"msk", "Europe/Moscow"},
                                                        {"jst", "Asia/Tokyo"},
                                                        {"tokyo", "Asia/Tokyo"},
                                                        {"kst", "Asia/Seoul"},
                                                        {"hkt", "Asia/Hong_Kong"},
                                                        {"hongkong", "Asia/Hong_Kong"},
                                                        {"sgt", "Asia/Singapore"},
                                                        {"ct", ""},
                                                        {"mt", ""},
                                                        {"pt", ""}};
  const auto found = zones.find(words);
  return found != zones.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

std::optional<std::string> zone_in_title(const std::string& title) {
  static const std::regex offset(R"((?:utc|gmt|[(\[]) ?([+-]\d\d?(:?\d\d)?))", std::regex::icase);
  static const std::regex area_and_city(R"([A-Za-z]+/[A-Za-z_/-]+)");
  // What else stands in brackets is a unit, a pattern, or the end of the bar that is meant.
  static const std::regex brackets(
      R"([(\[](?!([-/:. ,%\dymdhst]|ns|us|µs|unix|epoch|iso|seconds|milli|open|close|start|end|local)+[)\]]))",
      std::regex::icase);
  const std::string start = title.substr(0, 100);
  if (std::smatch found; std::regex_search(start, found, offset)) return found[1];
  if (std::smatch found; std::regex_search(start, found, area_and_city) && is_zone(found[0]))
    return found[0];
  const std::vector<std::string> words = words_of(title);
  std::optional<std::string> zone;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool is_last = i + 1 == words.size();
    std::optional<std::string> own = is_last ? std::nullopt : known_zone(words[i] + words[i + 1]);
    if (!own && (is_last || words[i].size() > 2)) own = known_zone(words[i]);
    if (!own && title_fit(words[i], kTime) == kNoFit && is_vague_zone(words[i])) own = "";
    if (own) zone = zone && zone != own ? "" : own;
  }
  return !zone && std::regex_search(start, brackets) ? "" : zone;
}

}  // namespace lockstep
