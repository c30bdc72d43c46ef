#include "lockstep/import/column_checks.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "lockstep/core/text.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_reader.hpp"

namespace lockstep {
namespace {

/// The columns of an open, a high, a low and a close.
using PriceOrder = std::array<int, 4>;

/// A file's first rows as numbers, in pairs of one symbol's neighbours.
class ValueSample {
 public:
  ValueSample(const TextFile& file, const Dialect& dialect) {
    constexpr std::size_t kSteps = 200;
    constexpr std::size_t kMostCells = 1 << 19;
    const Columns& roles = dialect.columns[0];
    TimeReader times(dialect.time_format);
    std::vector<int> balance(dialect.titles.size());  // Numbers less other texts.
    std::map<std::string, std::pair<std::int64_t, std::size_t>> latest;
    dialect.each_row(file, [&](std::int64_t, const Fields& fields) {
      std::vector<double>& row = rows_.emplace_back();
      for (std::size_t i = 0; i < balance.size(); ++i) {
        row.push_back(parse_number(fields[i], dialect.decimal).value_or(NAN));
        if (!is_blank(fields[i])) balance[i] += std::isnan(row[i]) ? -1 : 1;
      }
      const std::pair now(
          times.read(fields[roles.of[kTime]], dialect.clock_in(fields)).value_or(Stamp()).time,
          rows_.size() - 1);
      auto& before =
          latest.try_emplace(std::string(cell(fields, roles.of[kSymbol])), now).first->second;
      if (before.first != now.first)
        steps_.push_back({std::min(before, now).second, std::max(before, now).second});
      before = now;
      return steps_.size() < kSteps && rows_.size() * balance.size() < kMostCells;
    });
    for (int i = 0; i < std::ssize(balance); ++i) {
      const bool is_key = std::count(roles.of.begin(), roles.of.begin() + kOpen, i) > 0;
      if (balance[i] > 0 && !is_key && (!dialect.has_titled_prices || !dialect.titles[i].empty()))
        numeric.push_back(i);
    }
  }

  [[nodiscard]] std::size_t steps() const { return steps_.size(); }

  /// The median size of the log of `ratio(earlier row, later row)`; NaN where it never has one.
  template <class Ratio>
  [[nodiscard]] double typical(Ratio ratio) const {
    std::vector<double> sizes;
    for (const auto& [earlier, later] : steps_)
      sizes.push_back(std::abs(std::log(ratio(rows_[earlier], rows_[later]))));
    std::erase_if(sizes, [](double size) { return !std::isfinite(size); });
    if (sizes.empty()) return NAN;
    std::ranges::nth_element(sizes, sizes.begin() + std::ssize(sizes) / 2);
    return sizes[sizes.size() / 2];
  }

  [[nodiscard]] double typical_move(int from, int to) const {
    return typical(
        [=](const auto& earlier, const auto& later) { return later[to] / earlier[from]; });
  }

  /// As an adjusted close does.
  [[nodiscard]] bool follows(int column, int close) const {
    return typical([=](const auto& a, const auto& b) {
             return b[column] / b[close] * a[close] / a[column];
           }) < 0.2 * typical_move(close, close) &&
           typical([=](const auto& row, const auto&) { return row[column] / row[close]; }) <
               std::log(1000);
  }

  [[nodiscard]] bool could_be_volume(int column, int close) const {
    return typical([=](const auto& row, const auto&) { return row[column] / row[close]; }) > 0.4 &&
           typical_move(column, column) > 0 && !follows(column, close) &&
           10 * std::ranges::count_if(rows_, [&](const auto& row) { return row[column] < 0; }) <
               std::ssize(rows_);
  }

  [[nodiscard]] bool is_in_range(const PriceOrder& order) const {
    const auto faults = std::ranges::count_if(rows_, [&](const std::vector<double>& row) {
      const auto [least, most] = std::minmax(row[order[0]], row[order[3]]);
      return least > 0 && (most > row[order[1]] || least < row[order[2]]);
    });
    return 50 * faults <= std::ssize(rows_);
  }

  /// An open lies near the close before it, and a close not near the open before it.
  [[nodiscard]] bool opens_follow_closes(int open, int close) const {
    return steps() >= 10 && typical_move(close, open) < 0.6 * typical_move(open, close);
  }

  /// The order in which the first numeric columns make bars, if they clearly do.
  [[nodiscard]] std::optional<PriceOrder> find_order() const {
    std::vector<int> columns(numeric.begin(),
                             numeric.begin() + std::min<std::ptrdiff_t>(std::ssize(numeric), 6));
    std::map<std::pair<double, double>, PriceOrder> by_misfit;
    for (bool goes_on = columns.size() >= 4; goes_on;
         goes_on = std::ranges::next_permutation(columns).found) {
      const PriceOrder order{columns[0], columns[1], columns[2], columns[3]};
      if (!is_in_range(order) || !opens_follow_closes(order[0], order[3])) continue;
      const double range =
          typical([&](const auto& row, const auto&) { return row[order[1]] / row[order[2]]; });
      if (std::isfinite(range))
        by_misfit.try_emplace({range, typical_move(order[3], order[0])}, order);
    }
    return by_misfit.empty() ? std::nullopt : std::optional(by_misfit.begin()->second);
  }

  /// Nearly all its numeric columns move as prices do, and there are several.
  [[nodiscard]] bool holds_only_prices() const {
    const auto others = std::ranges::count_if(
        numeric, [&](int column) { return typical_move(column, column) > 0.2; });
    return numeric.size() > 1 && 20 * others < std::ssize(numeric);
  }

  std::vector<int> numeric;  ///< The columns of numbers, but for times, symbols and an index.

 private:
  std::vector<std::vector<double>> rows_;
  std::vector<std::array<std::size_t, 2>> steps_;
};

/// The flag that reads the prices in this order.
std::string flag_for(const PriceOrder& order, const ValueSample& sample, const Dialect& dialect,
                     const ImportSettings& settings) {
  std::vector<std::pair<Role, int>> roles;
  for (int i = 0; i < std::ssize(order); ++i)
    roles.emplace_back(static_cast<Role>(kOpen + i), order.at(i));
  std::vector<int> rest = sample.numeric;
  std::erase_if(rest, [&](int column) {
    return std::ranges::count(order, column) > 0 || !sample.could_be_volume(column, order[3]);
  });
  if (rest.size() == 1) roles.emplace_back(kVolume, rest[0]);
  if (dialect.has_header) return columns_flag(settings.columns, roles);
  std::vector<std::string_view> names(dialect.titles.size(), "-");
  for (const Role role : {kTime, kClock, kSymbol}) {
    if (dialect.columns[0].has(role)) roles.emplace_back(role, dialect.columns[0].of[role]);
  }
  for (const auto& [role, column] : roles) names[column] = kRoleNames.at(role);
  return fmt::format("--columns {}", fmt::join(names, ","));
}

/// Of a file with no header, which is taken to have the usual order.
void check_order(const ValueSample& sample, const Dialect& dialect,
                 const ImportSettings& settings) {
  const auto open =
      static_cast<int>(std::ranges::find(dialect.titles, "open") - dialect.titles.begin());
  if (open == std::ssize(dialect.titles)) return;
  const PriceOrder usual{open, open + 1, open + 2, open + 3};
  // A volume may well lie above, or below, all the prices.
  const bool has_odd_range =
      sample.could_be_volume(usual[1], usual[3]) || sample.could_be_volume(usual[2], usual[3]);
  if (sample.is_in_range(usual) && !has_odd_range &&
      (sample.steps() < 30 || !sample.opens_follow_closes(usual[3], usual[0])))
    return;
  const std::optional<PriceOrder> order = sample.find_order();
  if (order && order != usual)
    throw InputError(
        "there is no header, and the columns are not in the usual order; their values fit " +
        flag_for(*order, sample, dialect, settings));
}

/// Where no title says which column is the close, or only a C, which is also a symbol.
void check_without_close(const ValueSample& sample, const Dialect& dialect,
                         const ImportSettings& settings) {
  const Columns& roles = dialect.columns[0];
  if (roles.has(kOpen) && roles.has(kHigh) && roles.has(kLow) && roles.has(kClose) &&
      sample.is_in_range({roles.of[kOpen], roles.of[kHigh], roles.of[kLow], roles.of[kClose]}) &&
      sample.numeric.size() < 30)
    return;
  const std::optional<PriceOrder> order = sample.find_order();
  const bool is_wide =
      !order && !roles.has(kSymbol) && dialect.has_header && sample.holds_only_prices();
  if (roles.has(kClose) && !is_wide) return;
  const std::string way_on =
      is_wide ? "if each column holds the closes of one symbol, pass --wide; otherwise "
      : order ? fmt::format("their values fit {} and otherwise ",
                            flag_for(*order, sample, dialect, settings))
              : "";
  throw InputError(fmt::format("no column holds the close, among {}; {}{}",
                               list_titles(dialect.titles), way_on, kNameThem));
}

}  // namespace

void check_columns(const TextFile& file, const Dialect& dialect, const ImportSettings& settings) {
  const Columns& first = dialect.columns[0];
  if (!dialect.has_header && settings.columns.empty())
    check_order({file, dialect}, dialect, settings);
  if (first.symbol.empty() &&
      (!first.has(kClose) || (dialect.titles[first.of[kClose]] == "C" && settings.columns.empty())))
    check_without_close({file, dialect}, dialect, settings);
  for (const Columns& columns : dialect.columns) {
    const bool has_some = columns.has(kOpen) || columns.has(kHigh) || columns.has(kLow);
    for (const Role role : {kClose, kOpen, kHigh, kLow}) {
      if (columns.has(role) || (role != kClose && !has_some)) continue;
      throw InputError(fmt::format("no column holds the {}, among {}; {}{}", kRoleNames[role],
                                   list_titles(dialect.titles), kNameThem,
                                   role == kClose ? "" : "; or pass --closes-only"));
    }
  }
}

std::vector<std::string> doubt_unused_columns(const TextFile& file, const Dialect& dialect,
                                              const ImportSettings& settings) {
  const Columns& roles = dialect.columns[0];
  const std::vector<int> unused = dialect.unused_columns();
  if (unused.empty() || !dialect.has_titled_prices || dialect.columns.size() > 1) return {};
  const ValueSample sample(file, dialect);
  std::vector<std::string> warnings;
  for (const int column : unused) {
    if (std::ranges::count(sample.numeric, column) == 0 || warnings.size() == 10) continue;
    const bool is_adjusted =
        std::ranges::none_of(std::array{kAdjusted, kFactor, kAdjFactor, kDividend, kSplit},
                             [&](Role role) { return roles.has(role); }) &&
        !settings.no_adjust && sample.follows(column, roles.of[kClose]);
    if (!is_adjusted && (roles.has(kVolume) || !sample.could_be_volume(column, roles.of[kClose])))
      continue;
    warnings.push_back(fmt::format(
        "the column {} is not used; if it is {}, pass {}", dialect.name_of(column),
        is_adjusted ? "an adjusted close" : "the volume",
        columns_flag(settings.columns,
                     std::array{std::pair(is_adjusted ? kAdjusted : kVolume, column)})));
  }
  return warnings;
}

}  // namespace lockstep
