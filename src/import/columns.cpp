#include "lockstep/import/columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include <ranges>
#include <set>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/features/parser.hpp"
#include "lockstep/features/program.hpp"
#include "lockstep/import/time_columns.hpp"
#include "lockstep/import/titles.hpp"

namespace lockstep {
namespace {

/// The role that a pair ROLE=TITLE names, or -1.
int role_in(const std::string& pair) {
  const std::size_t equals = pair.find('=');
  const std::string name = boost::trim_copy(pair.substr(0, equals));
  int role = equals == std::string::npos ? -1 : kRoles - 1;
  while (role >= 0 && !boost::iequals(name, kRoleNames.at(role)) &&
         (role == kClock || title_fit(name, static_cast<Role>(role)) >= kLooseFit))
    --role;
  return role;
}

/// The choice of one symbol's columns.
class Matcher {
 public:
  Matcher(const Header& header, std::span<const Fields> rows, const std::string& symbol)
      : header_(header), rows_(rows) {
    columns_.symbol = symbol;
  }

  /// All symbols share the columns of times, so these are those of the `first`, if there is one.
  Columns match(const ImportSettings& settings, const Columns* first) {
    if (settings.columns.find('=') != std::string::npos) take_named(settings.columns);
    take(kSymbol);
    if (first == nullptr) take_times(settings.time_format);
    if (first != nullptr) std::copy_n(first->of.begin(), kClock + 1, columns_.of.begin());
    take(kClose);
    // Vendors give these in units of their own, so they count only where --columns names them.
    if (!settings.columns.empty() && settings.columns.find('=') == std::string::npos) {
      for (int role = kSpread; role < kRoles; ++role) take(static_cast<Role>(role));
    }
    const bool names_actions = check_adjustments(settings);
    if ((!settings.no_adjust && !names_actions) || !columns_.has(kClose)) take(kAdjusted);
    take(kVolume);
    for (const Role role : {kOpen, kHigh, kLow}) {
      if (!settings.closes_only) take(role);
      if (settings.closes_only) columns_.of[role] = Columns::kAbsent;
    }
    if (!columns_.has(kClose)) std::swap(columns_.of[kClose], columns_.of[kAdjusted]);
    if (settings.no_adjust) columns_.of[kAdjusted] = Columns::kAbsent;
    if (!columns_.has(kClose) && header_.titles.size() == 2 && is_free(1)) columns_.of[kClose] = 1;
    if (!ties_.empty())
      throw InputError(fmt::format("{}; {} takes the first, and other numbers another", first_tie_,
                                   columns_flag(settings.columns, ties_)));
    if (!columns_.has(kTime))
      throw InputError(fmt::format("no column holds the time, among {}; {}",
                                   list_titles(header_.titles), kNameThem));
    for (const std::string& title : split_list(settings.extra))
      columns_.extras.push_back(named(title, "--extra"));
    for (const KeptColumn& kept : settings.kept) columns_.kept.push_back(titled(kept));
    suspect_actions(settings);
    return columns_;
  }

 private:
  /// Returns whether any role but an adjusted close is named that adjusts for splits or dividends.
  [[nodiscard]] bool check_adjustments(const ImportSettings& settings) const {
    const bool has_events = columns_.has(kDividend) || columns_.has(kSplit);
    const bool scales = has_events || columns_.has(kAdjFactor);
    const std::array ways{has_events, columns_.has(kAdjFactor), columns_.has(kFactor),
                          columns_.has(kAdjusted)};
    if (std::ranges::count(ways, true) > 1)
      throw InputError(
          "--columns: name one of adjusted, factor, adj_factor, and dividend with split, or "
          "prices would be adjusted twice");
    if (settings.no_adjust && (scales || columns_.has(kContract)))
      throw InputError(
          "--no-adjust contradicts the adj_factor, dividend, split or contract of --columns");
    return scales || columns_.has(kFactor);
  }

  void suspect_actions(const ImportSettings& settings) {
    const bool is_adjusted =
        columns_.has(kAdjusted) || columns_.has(kFactor) || columns_.has(kAdjFactor);
    for (const Role role : kActionRoles) {
      if ((settings.no_adjust && role != kDelistingReturn) ||
          (is_adjusted && (role == kDividend || role == kSplit)))
        continue;
      for (const auto& [fit, column] : fitting(role) | std::views::reverse) {
        if (std::ranges::count(columns_.extras, column) +
                std::ranges::count(columns_.kept, column) ==
            0)
          columns_.suspected.at(role) = column;
      }
    }
  }

  [[nodiscard]] bool is_own(int column) const {
    return cell(header_.symbols, column).empty() || header_.symbols[column] == columns_.symbol;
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
    throw InputError(fmt::format("{}: no column is titled {}{}", flag, quote(title),
                                 did_you_mean(title, header_.titles)));
  }

  [[nodiscard]] int titled(const KeptColumn& kept) const {
    int found = Columns::kAbsent;
    // $factor is then the adjustment itself.
    if (kept.name == kFactorField && (columns_.has(kFactor) || columns_.has(kAdjFactor)))
      return found;
    for (int column = 0; column < std::ssize(header_.titles); ++column) {
      if (!is_own(column) || field_name(header_.titles[column]) != kept.name) continue;
      if (found != Columns::kAbsent && kept.is_needed)
        throw InputError(
            fmt::format("columns {} and {} could both be ${}", found + 1, column + 1, kept.name));
      found = column;
    }
    return found;
  }

  void take_named(const std::string& list) {
    for (const std::string& pair : split_list(list)) {
      const int role = role_in(pair);
      if (role < 0) {
        throw InputError(fmt::format("--columns: {} must be ROLE=TITLE, with a role among {}",
                                     quote(pair), fmt::join(kRoleNames, ", ")));
      }
      const std::string title = boost::trim_copy(pair.substr(pair.find('=') + 1));
      try {
        if (title == "-") left_out_.insert(role);
        if (title != "-") columns_.of.at(role) = named(title, "--columns");
      } catch (const InputError& error) {
        const bool is_event = role == kDividend || role == kSplit || role == kDelistingReturn;
        if (!is_event || !fitting(static_cast<Role>(role)).empty()) throw;
        columns_.lacking[static_cast<Role>(role)] = error.what();
      }
    }
  }

  /// Free columns that fit the role, the best first.
  [[nodiscard]] std::vector<std::pair<int, int>> fitting(Role role) const {
    std::vector<std::pair<int, int>> found;
    if (left_out_.contains(role)) return found;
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
      ties_.emplace_back(role, found[0].second);
      if (first_tie_.empty())
        first_tie_ =
            fmt::format("columns {} ({}) and {} ({}) could both be the {}", found[0].second + 1,
                        quote(header_.titles[found[0].second]), found[1].second + 1,
                        quote(header_.titles[found[1].second]), kRoleNames[role]);
    }
    if (!found.empty()) columns_.of[role] = found[0].second;
  }

  void take_times(const std::string& format) {
    TimeColumns top(rows_, format, columns_.of[kSymbol]);
    int& time = columns_.of[kTime];
    const bool is_named = columns_.has(kTime);
    auto times = fitting(kTime);
    // pandas gives its index no title, and yfinance gives it the title of a row.
    for (int column = 0; column < std::ssize(header_.titles) && !is_named; ++column) {
      if ((column == 0 || header_.titles[column].empty()) && is_free(column) &&
          top.holds_times(column))
        times.emplace_back(kNoFit, column);
    }
    std::ranges::stable_partition(times,
                                  [&](const auto& one) { return top.holds_times(one.second); });
    std::ranges::stable_partition(times, [&](const auto& one) {
      return title_fit(header_.titles[one.second], kClock) >= kLooseFit ||
             !top.holds_clocks(one.second);
    });
    if (!times.empty()) time = times[0].second;
    for (const auto& [fit, column] : fitting(kClock)) {
      if (!columns_.has(kClock) && top.holds_clocks(column) && top.wants_clock(time))
        columns_.of[kClock] = column;
    }
    if (is_named || !columns_.has(kTime) || columns_.has(kClock)) return;
    for (int column = 0; column < std::min<int>(std::ssize(header_.titles), kFieldsTried);
         ++column) {
      if (is_free(column) && top.is_refined_by(time, column)) return void(time = column);
    }
  }

  const Header& header_;
  std::span<const Fields> rows_;
  Columns columns_;
  std::set<int> left_out_;  ///< The roles that --columns gives no column.
  /// Roles that two columns fit equally, each with the first of them.
  std::vector<std::pair<Role, int>> ties_;
  std::string first_tie_;
};

}  // namespace

std::string columns_flag(const std::string& given, std::span<const std::pair<Role, int>> more,
                         std::span<const std::string> titles) {
  std::vector<std::string> pairs = split_list(given.find('=') != std::string::npos ? given : "");
  for (const auto& [role, column] : more) {
    const bool has_title =
        column < std::ssize(titles) && titles[column].find_first_of(",=") == std::string::npos;
    pairs.push_back(fmt::format("{}={}", kRoleNames.at(role),
                                has_title ? titles[column] : fmt::to_string(column + 1)));
  }
  const std::string list = boost::join(pairs, ",");
  const bool is_plain = boost::all(list, boost::is_alnum() || boost::is_any_of("=,_-."));
  return is_plain ? "--columns " + list
                  : fmt::format("--columns '{}'", boost::replace_all_copy(list, "'", "'\\''"));
}

std::string keeping_actions(const std::string& given, const std::string& earlier) {
  std::vector<std::string> pairs = split_list(given);
  if (std::ranges::any_of(pairs, [](const std::string& pair) {
        const int role = role_in(pair);
        return role < 0 || role == kAdjusted || role >= kFactor;
      }))
    return given;
  std::ranges::copy_if(split_list(earlier), std::back_inserter(pairs),
                       [](const std::string& pair) { return role_in(pair) >= kFactor; });
  return boost::join(pairs, ",");
}

std::string list_titles(std::span<const std::string> titles) {
  std::vector<std::string> quoted(titles.size());
  std::ranges::transform(titles, quoted.begin(), quote);
  const std::string list = first_few(quoted);
  return list +
         (list.find("\\x") != std::string::npos ? " (which is not UTF-8; see --encoding)" : "");
}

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

std::vector<Columns> find_columns(const Header& header, std::span<const Fields> rows,
                                  const ImportSettings& settings) {
  Fields symbols = header.symbols;
  std::ranges::sort(symbols);
  symbols.erase(std::ranges::unique(symbols).begin(), symbols.end());
  std::erase(symbols, "");
  if (symbols.empty()) symbols.emplace_back();
  std::vector<Columns> all;
  for (const std::string& symbol : symbols) {
    all.push_back(
        Matcher(header, rows, symbol).match(settings, all.empty() ? nullptr : all.data()));
  }
  return all;
}

}  // namespace lockstep
