#include "lockstep/import/file_names.hpp"

#include <boost/algorithm/string.hpp>
#include <optional>
#include <regex>
#include "lockstep/import/time_reader.hpp"

namespace lockstep {
namespace {

/// A month's file may have a bar or two of its neighbours', as in another zone.
constexpr std::int64_t kSpill = 3 * kDay;

/// Whether the digits at a name's end say when its bars are. Otherwise they are part of a code.
bool is_period(const std::string& ending, const std::function<Range()>& covered) {
  static const std::regex whole_date(R"((19|20)\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d)");
  static const std::regex year_or_month(R"(((?:19|20)\d\d)(?:[-_.]?(0[1-9]|1[0-2])(?!\d))?(?!\d))");
  // It may be the date of a download.
  if (std::regex_search(ending, whole_date)) return true;
  std::optional<Range> named;
  for (std::sregex_iterator one(ending.begin(), ending.end(), year_or_month), end; one != end;
       ++one) {
    const std::string year = one->str(1);
    const bool is_month = (*one)[2].matched;
    const auto first = TimeReader("ymd").read(year + (is_month ? one->str(2) : "01") + "01");
    const auto last = TimeReader("month").read(year + (is_month ? one->str(2) : "12"));
    if (first && last)
      named = {named ? named->begin : first->time - kSpill, last->time + kDay + kSpill};
  }
  if (!named) return false;
  const Range bars = covered();
  return named->contains(bars.begin) && named->contains(bars.end);
}

}  // namespace

std::string symbol_of(const std::filesystem::path& file, const std::function<Range()>& covered) {
  static const std::regex digits(
      R"(([-_ .]+(19|20)\d\d([-_.]?\d\d){0,5})+$|^(19|20)\d\d([-_.]?\d\d){1,2}$)");
  const std::filesystem::path unpacked =
      boost::iequals(file.extension().string(), ".gz") ? file.stem() : file;
  std::string name = unpacked.stem().string();
  // In TW_2047_2021, a code comes before the year.
  std::smatch ending;
  std::size_t kept = std::regex_search(name, ending, digits) ? ending.position() : name.size();
  while (kept < name.size() && !is_period(name.substr(kept), covered))
    kept = std::regex_search(name.cbegin() + static_cast<std::ptrdiff_t>(kept) + 2, name.cend(),
                             ending, digits, std::regex_constants::match_not_bol)
               ? ending[0].first - name.cbegin()
               : name.size();
  name.resize(kept);
  return name.empty() ? absolute(file).lexically_normal().parent_path().filename().string() : name;
}

}  // namespace lockstep
