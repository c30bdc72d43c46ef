#include "lockstep/data/import/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/import/numbers.hpp"
#include "lockstep/data/import/time_survey.hpp"
#include "lockstep/data/import/titles.hpp"

namespace lockstep {
namespace {

constexpr const char* kNameThem =
    "name the columns in order, as --columns time,open,high,low,close,volume, or some as --columns "
    "close=TITLE";

std::string_view cell(const Fields& row, int column) {
  return column < std::ssize(row) ? std::string_view(row[column]) : "";
}

bool holds_clocks(std::span<const Fields> rows, int column) {
  TimeReader reader("ymd");
  return std::ranges::all_of(rows.first(std::min<std::size_t>(rows.size(), 1)),
                             [&](const Fields& row) {
                               const std::string_view text = cell(row, column);
                               return (is_digits(text) && text.size() <= 6) ||
                                      (!is_digits(text) && reader.read_clock(text));
                             });
}

/// An adjusted close moves with the close, as no volume does.
bool follows_close(std::span<const Fields> rows, int close) {
  const auto ratio = [&](const Fields& row) {
    return parse_real(cell(row, close + 1)).value_or(0) / parse_real(cell(row, close)).value_or(1);
  };
  const auto changes = std::ranges::count_if(
      rows, [&](const Fields& row) { return !(std::abs(ratio(row) / ratio(rows[0]) - 1) < 0.05); });
  return rows.size() > 2 && ratio(rows[0]) < 1.001 && changes < std::ssize(rows) / 3;
}

/// The choice of one symbol's columns.
class Matcher {
 public:
  Matcher(const Header& header, std::span<const Fields> rows, const std::string& symbol)
      : header_(header), rows_(rows) {
    columns_.symbol = symbol;
  }

  Columns match(const ImportSettings& settings) {
    if (settings.columns.find('=') != std::string::npos) take_named(settings.columns);
    take_times(settings.time_format);
    take(kClose);
    if (!settings.no_adjust || !columns_.has(kClose)) take(kAdjusted);
    for (const Role role : {kSymbol, kVolume}) take(role);
    for (const Role role : {kOpen, kHigh, kLow}) {
      if (!settings.closes_only) take(role);
      if (settings.closes_only) columns_.of[role] = Columns::kAbsent;
    }
    if (!columns_.has(kClose)) std::swap(columns_.of[kClose], columns_.of[kAdjusted]);
    if (settings.no_adjust) columns_.of[kAdjusted] = Columns::kAbsent;
    if (!columns_.has(kClose) && header_.titles.size() == 2 && is_free(1)) columns_.of[kClose] = 1;
    require(kTime, "");
    require(kClose, "");
    if (columns_.has(kOpen) || columns_.has(kHigh) || columns_.has(kLow)) {
      for (const Role role : {kOpen, kHigh, kLow}) require(role, ", or pass --closes-only");
    }
    for (const std::string& title : split_list(settings.extra))
      columns_.extras.push_back(named(title, "--extra"));
    return columns_;
  }

 private:
  [[nodiscard]] bool is_own(int column) const {
    return header_.symbols.empty() || column == 0 || cell(header_.symbols, column).empty() ||
           header_.symbols[column] == columns_.symbol;
  }
  [[nodiscard]] bool is_free(int column) const {
    return is_own(column) && std::ranges::count(columns_.of, column) == 0;
  }

  /// By its title, or its number from 1.
  [[nodiscard]] int named(const std::string& title, const char* flag) const {
    for (int column = 0; column < std::ssize(header_.titles); ++column) {
      if (is_own(column) && boost::iequals(header_.titles[column], title)) return column;
    }
    if (const auto number = parse_integer(title);
        number >= 1 && number <= std::ssize(header_.titles))
      return static_cast<int>(number.value_or(0) - 1);
    throw InputError(fmt::format("{}: no column is titled {}; did you mean {}?", flag, quote(title),
                                 quote(nearest_word(title, header_.titles))));
  }

  void take_named(const std::string& list) {
    for (const std::string& pair : split_list(list)) {
      const std::size_t equals = pair.find('=');
      const std::string name = boost::trim_copy(pair.substr(0, equals));
      int role = kRoles - 1;
      while (role >= 0 && !boost::iequals(name, kRoleNames.at(role)) &&
             (role == kClock || title_fit(name, static_cast<Role>(role)) >= kNoFit - 1))
        --role;
      if (equals == std::string::npos || role < 0) {
        throw InputError(fmt::format("--columns: {} must be ROLE=TITLE, with a role among {}",
                                     quote(pair), fmt::join(kRoleNames, ", ")));
      }
      columns_.of.at(role) = named(boost::trim_copy(pair.substr(equals + 1)), "--columns");
    }
  }

  /// Free columns that fit the role, the best first.
  [[nodiscard]] std::vector<std::pair<int, int>> fitting(Role role) const {
    std::vector<std::pair<int, int>> found;
    for (int column = 0; column < std::ssize(header_.titles) && !columns_.has(role); ++column) {
      if (const int fit = is_free(column) ? title_fit(header_.titles[column], role) : kNoFit;
          fit < kNoFit)
        found.emplace_back(fit, column);
    }
    std::ranges::sort(found);
    return found;
  }

  void take(Role role) {
    auto found = fitting(role);
    if (role == kVolume) {
      // MetaTrader leaves its volume at 0, and counts ticks beside it.
      std::ranges::stable_partition(found, [&](const auto& one) {
        return std::ranges::any_of(rows_, [&](const Fields& row) {
          return cell(row, one.second).find_first_of("123456789") != std::string::npos;
        });
      });
    } else if (found.size() > 1 && found[0].first == found[1].first) {
      throw InputError(
          fmt::format("columns {} ({}) and {} ({}) could both be the {}; choose as --columns {}={}",
                      found[0].second + 1, quote(header_.titles[found[0].second]),
                      found[1].second + 1, quote(header_.titles[found[1].second]), kRoleNames[role],
                      kRoleNames[role], found[0].second + 1));
    }
    if (!found.empty()) columns_.of[role] = found[0].second;
  }

  void take_times(const std::string& format) {
    TimeSurvey any(format);
    auto times = fitting(kTime);
    // pandas gives its index no title, and yfinance gives it the title of a row.
    if (!columns_.has(kTime) && is_free(0) && any.fits(cell(rows_[0], 0)))
      times.emplace_back(kNoFit, 0);
    std::ranges::stable_partition(
        times, [&](const auto& one) { return any.fits(cell(rows_[0], one.second)); });
    std::ranges::stable_partition(times, [&](const auto& one) {
      return title_fit(header_.titles[one.second], kClock) >= kNoFit - 1 ||
             !holds_clocks(rows_, one.second);
    });
    if (!times.empty()) columns_.of[kTime] = times[0].second;
    for (const auto& [fit, column] : fitting(kClock)) {
      if (!columns_.has(kClock) && holds_clocks(rows_, column)) columns_.of[kClock] = column;
    }
  }

  void require(Role role, const char* otherwise) const {
    if (columns_.has(role)) return;
    throw InputError(fmt::format("no column holds the {}, among {}; {}{}", kRoleNames[role],
                                 quote(boost::join(header_.titles, ",")), kNameThem, otherwise));
  }

  const Header& header_;
  std::span<const Fields> rows_;
  Columns columns_;
};

}  // namespace

int count_titles(const Fields& line) {
  // yfinance and pandas-datareader put the name of the row where the title of the times belongs.
  int count = line.size() > 1 && (line[0] == "Price" || line[0] == "Attributes") ? 1 : 0;
  for (const Role role : {kTime, kSymbol, kOpen, kHigh, kLow, kClose, kAdjusted, kVolume}) {
    count += std::ranges::any_of(
                 line, [role](const std::string& title) { return title_fit(title, role) < kNoFit; })
                 ? 1
                 : 0;
  }
  return count;
}

Fields usual_titles(std::span<const Fields> rows, const std::string& time_format) {
  // A row with a price missing or spoilt is no guide.
  const Fields& first = *std::ranges::max_element(
      rows.first(std::min<std::size_t>(rows.size(), 5)), {}, [&](const Fields& row) {
        return row.size() == rows[0].size() ? std::ranges::count_if(row, looks_like_number) : 0;
      });
  Fields titles;
  if (!TimeSurvey(time_format).fits(first[0]))
    titles.emplace_back(looks_like_number(first[0]) ? "" : "symbol");
  titles.emplace_back("date");
  const auto at = static_cast<int>(titles.size());
  const auto numbers_from = [&](int column) {
    return std::find_if_not(first.begin() + std::min<std::size_t>(column, first.size()),
                            first.end(), looks_like_number) -
           first.begin() - column;
  };
  // Six digits could be a price, but then the next three would be like it.
  const double next = parse_real(cell(first, at + 1)).value_or(1);
  const bool is_unlike_prices =
      cell(first, at).starts_with('0') ||
      std::abs(std::log(parse_real(cell(first, at)).value_or(0) / next)) > 0.5;
  const bool is_compact = is_digits(cell(first, at)) && numbers_from(at) > 4 && is_unlike_prices;
  if ((is_compact || !looks_like_number(cell(first, at))) && holds_clocks(rows, at))
    titles.emplace_back("time");
  const std::int64_t numbers = numbers_from(static_cast<int>(titles.size()));
  if (numbers != 1 && numbers < 4)
    throw InputError(
        fmt::format("there is no header, and the layout is not a usual one; {}", kNameThem));
  if (numbers >= 4) titles.insert(titles.end(), {"open", "high", "low"});
  titles.emplace_back("close");
  if (numbers == 6 && follows_close(rows, static_cast<int>(titles.size()) - 1))
    titles.emplace_back("adjusted");
  if (numbers >= 5) titles.emplace_back("volume");
  titles.resize(first.size());
  return titles;
}

std::vector<Columns> find_columns(const Header& header, std::span<const Fields> rows,
                                  const ImportSettings& settings) {
  Fields symbols(header.symbols.begin() + (header.symbols.empty() ? 0 : 1), header.symbols.end());
  std::ranges::sort(symbols);
  symbols.erase(std::ranges::unique(symbols).begin(), symbols.end());
  std::erase(symbols, "");
  if (symbols.empty()) symbols.emplace_back();
  std::vector<Columns> all;
  for (const std::string& symbol : symbols)
    all.push_back(Matcher(header, rows, symbol).match(settings));
  return all;
}

}  // namespace lockstep
