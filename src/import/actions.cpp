#include "lockstep/import/actions.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <optional>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

/// A step shows in the prices only if it is this large, and so many times their usual gap.
constexpr double kLeastJump = 0.03;
constexpr double kUsualGapsInAJump = 8;
/// The prices bear a step out if they jump by as much, within this share of it.
constexpr double kJumpTolerance = 0.35;

std::span<const Action> actions_of(const Actions& actions, Role role) {
  const auto found = actions.find(role);
  return found != actions.end() ? std::span(found->second) : std::span<const Action>();
}

std::span<const Action> actions_of(const RawMarket& raw, const Series& series, Role role) {
  const auto found = raw.actions.find(series.symbol);
  return found != raw.actions.end() ? actions_of(found->second, role) : std::span<const Action>();
}

/// By bar: the latest value up to it, or else the first.
std::vector<double> levels_of(std::span<const Action> actions, std::span<const Bar> bars) {
  std::vector<double> levels;
  double latest = actions.empty() ? 1 : actions[0].value;
  for (const Bar& bar : bars) {
    for (; !actions.empty() && actions[0].time <= bar.time; actions = actions.subspan(1))
      latest = actions[0].value;
    levels.push_back(latest);
  }
  return levels;
}

/// By bar: what the earlier bars must be multiplied by, for the actions since the bar before it.
std::vector<double> steps_of(Role role, std::span<const Action> actions,
                             std::span<const Bar> bars) {
  std::vector<double> steps(bars.size(), 1);
  if (role == kDividend || role == kSplit) {
    for (const Action& action : actions) {
      const std::size_t i =
          std::ranges::lower_bound(bars, action.time, {}, &Bar::time) - bars.begin();
      if (i > 0 && i < bars.size())
        steps[i] *= role == kSplit ? 1 / action.value : 1 - action.value / bars[i - 1].close;
    }
    return steps;
  }
  const std::vector<double> levels = levels_of(actions, bars);
  for (std::size_t i = 1; i < bars.size(); ++i) {
    if (levels[i] != levels[i - 1])
      steps[i] = role == kContract ? bars[i].open / bars[i - 1].close : levels[i - 1] / levels[i];
  }
  return steps;
}

/// How the prices move where a column says that they step.
struct JumpTally {
  std::int64_t steps = 0;
  std::int64_t alike = 0;
  std::int64_t opposite = 0;
  std::int64_t doubled = 0;  ///< As after an adjustment by the inverse of the right factor.
  std::string example;

  void add(const Series& series, std::span<const double> expected) {
    std::vector<double> gaps{0};
    for (std::size_t i = 1; i < series.bars.size(); ++i)
      gaps.push_back(std::log(series.bars[i].open / series.bars[i - 1].close));
    std::vector<double> sizes(gaps.size());
    std::ranges::transform(gaps, sizes.begin(), [](double gap) { return std::abs(gap); });
    std::ranges::nth_element(sizes, sizes.begin() + std::ssize(sizes) / 2);
    const double least = std::max(kLeastJump, kUsualGapsInAJump * sizes[sizes.size() / 2]);
    for (std::size_t i = 1; i < gaps.size(); ++i) {
      const double step = std::log(expected[i]);
      if (!std::isfinite(step) || std::abs(step) < least) continue;
      ++steps;
      if (std::abs(gaps[i] / step + 2) <= kJumpTolerance) ++doubled;
      if (std::abs(std::abs(gaps[i] / step) - 1) > kJumpTolerance) continue;
      ++(gaps[i] * step > 0 ? alike : opposite);
      if (example.empty())
        example = fmt::format("{} from {:.6g} to {:.6g} at {}", quote(series.symbol),
                              series.bars[i - 1].close, series.bars[i].open,
                              format_time(series.bars[i].time));
    }
  }

  /// A true move may fall on one step among many.
  [[nodiscard]] bool is_common(std::int64_t count) const { return count > 0 && 4 * count >= steps; }
};

JumpTally tally_jumps(const RawMarket& raw, const Market& market, Role role) {
  JumpTally tally;
  for (const Series& series : market.series) {
    if (const std::span own = actions_of(raw, series, role); !own.empty())
      tally.add(series, steps_of(role, own, series.bars));
  }
  return tally;
}

/// The last of a symbol's delisting returns that stands on this bar, or between it and the next.
std::optional<double> return_after(std::span<const Action> returns, std::span<const Bar> bars,
                                   std::size_t bar) {
  const auto end = bar + 1 < bars.size()
                       ? std::ranges::lower_bound(returns, bars[bar + 1].time, {}, &Action::time)
                       : returns.end();
  if (end == returns.begin() || end[-1].time < bars[bar].time) return std::nullopt;
  return end[-1].value;
}

/// The bars that end a listing with a return other than 0. Some files repeat it on all its rows.
std::vector<Delisting> final_returns(std::span<const Action> returns, std::span<const Bar> bars) {
  std::vector<Delisting> found;
  for (std::size_t bar = 0; bar < bars.size() && !returns.empty(); ++bar) {
    const double value = return_after(returns, bars, bar).value_or(0);
    if (value != 0 && (bar + 1 == bars.size() || return_after(returns, bars, bar + 1) != value))
      found.push_back({static_cast<std::int64_t>(bar), value});
  }
  return found;
}

/// Adds a delisting in its order, unless that row has one.
void mark(Series& series, const Delisting& delisting) {
  const auto place =
      std::ranges::lower_bound(series.delistings, delisting.row, {}, &Delisting::row);
  if (place == series.delistings.end() || place->row != delisting.row)
    series.delistings.insert(place, delisting);
}

/// Whether the prices run smoothly through the large steps of a column that is not read.
bool is_applied(const RawMarket& raw, const Market& market, Role role) {
  if (role != kSplit && role != kAdjFactor) return false;
  const JumpTally jumps = tally_jumps(raw, market, role);
  return jumps.steps > 0 && jumps.alike + jumps.opposite == 0;
}

/// The unused columns of the first file that has one of some role.
class SuspectedColumns {
 public:
  SuspectedColumns(const RawMarket& raw, const ImportSettings& settings, Role role)
      : settings_(settings), role_(role) {
    for (std::size_t i = 0; i < raw.dialects.size() && dialect_ == nullptr; ++i) {
      if (raw.dialects[i].columns[0].suspected.at(role) == Columns::kAbsent) continue;
      dialect_ = &raw.dialects[i];
      file_ = raw.files[i].string();
    }
  }

  [[nodiscard]] bool exists() const { return dialect_ != nullptr; }

  [[nodiscard]] std::string subject() const {
    return fmt::format("{}: the column {}", file_, quote(dialect_->titles[column_of(role_)]));
  }

  /// The flag that reads the column in the role `as`. Dividends and splits go together, unless
  /// `is_alone`.
  [[nodiscard]] std::string flag(Role as, bool is_alone = false) const {
    std::vector named{std::pair(as, column_of(role_))};
    if (const Role twin = role_ == kSplit ? kDividend : kSplit;
        !is_alone && (role_ == kSplit || role_ == kDividend) && column_of(twin) != Columns::kAbsent)
      named.emplace_back(twin, column_of(twin));
    std::ranges::sort(named);
    return columns_flag(settings_.columns, named, dialect_->titles);
  }

 private:
  [[nodiscard]] int column_of(Role role) const { return dialect_->columns[0].suspected.at(role); }

  const ImportSettings& settings_;
  Role role_;
  const Dialect* dialect_ = nullptr;
  std::string file_;
};

void refuse_if_needed(const RawMarket& raw, const Market& market, Role role,
                      const SuspectedColumns& column) {
  for (const Series& series : market.series) {
    if (role != kDelistingReturn) break;
    if (const auto ends = final_returns(actions_of(raw, series, role), series.bars); !ends.empty())
      throw InputError(fmt::format(
          "{} gives {} a last return of {}, which results would lack; {} reads it, and "
          "delisting_return=- in its place leaves it out",
          column.subject(), quote(series.symbol), ends[0].final_return, column.flag(role)));
  }
  if (role != kFactor && role != kAdjFactor && role != kSplit) return;
  const JumpTally jumps = tally_jumps(raw, market, role);
  if (!jumps.is_common(jumps.alike) && !jumps.is_common(jumps.opposite)) return;
  throw InputError(
      fmt::format("{} says where prices jump, as {} does, so they are not adjusted; {}{} adjusts "
                  "them, and --no-adjust leaves them",
                  column.subject(), jumps.example,
                  jumps.opposite > jumps.alike
                      ? "it runs the other way, so once each value x is written as 1 / x, "
                      : "",
                  column.flag(role == kSplit ? kSplit : kAdjFactor)));
}

const char* hint_for(Role role) {
  if (role == kFactor) return "the prices are the traded ones times it, as in qlib";
  if (role == kContract)
    return "it names futures that follow each other, and prices step at each roll";
  return role == kDelistingReturn ? "it is the return of a delisting"
                                  : "the prices are not yet adjusted for it";
}

}  // namespace

void sort_actions(const RawMarket& market, const ImportSettings& settings, Actions& actions) {
  for (auto& own : actions) {
    std::vector<Action>& all = own.second;
    if (settings.duplicates == "last") std::ranges::reverse(all);
    std::ranges::stable_sort(all, {}, &Action::time);
    const auto twins = std::ranges::unique(all, [&](const Action& a, const Action& b) {
      if (a.time != b.time || a.value == b.value || !settings.duplicates.empty() ||
          !market.reads(own.first))
        return a.time == b.time;
      throw InputError(fmt::format(
          "{} and {}: two different values of the {} at {}; --duplicates first or last keeps one",
          market.place_of(a), market.place_of(b), kRoleNames.at(own.first), format_time(a.time)));
    });
    all.erase(twins.begin(), twins.end());
  }
}

std::vector<double> apply_actions(const RawMarket& market, const Actions& actions,
                                  std::deque<RawBar>& bars) {
  if (std::ranges::none_of(kActionRoles, [&](Role role) { return market.reads(role); })) return {};
  std::vector<Bar> traded(bars.size());
  std::ranges::transform(bars, traded.begin(), &RawBar::bar);
  for (const Role role : {kDividend, kSplit, kContract}) {
    if (!market.reads(role)) continue;
    const std::vector<double> steps = steps_of(role, actions_of(actions, role), traded);
    double scale = 1;
    for (std::size_t i = bars.size(); i-- > 0; scale *= steps[i]) {
      if (steps[i] <= 0)
        throw InputError(
            fmt::format("{}: the dividend is as large as the close before it, {}; it must be the "
                        "cash for one share",
                        market.place_of(bars[i]), traded[i - 1].close));
      bars[i].adjusted_close *= scale;
    }
  }
  if (market.reads(kAdjFactor)) {
    for (std::size_t i = 0;
         const double factor : levels_of(actions_of(actions, kAdjFactor), traded))
      bars[i++].adjusted_close *= factor;
  }
  return market.reads(kFactor) ? levels_of(actions_of(actions, kFactor), traded)
                               : std::vector<double>();
}

void mark_long_gaps(Series& series, std::int64_t longest_halt) {
  for (std::int64_t row = 0; row + 1 < std::ssize(series.bars); ++row) {
    if (series.bars[row + 1].time - series.bars[row].time > longest_halt) mark(series, {row});
  }
}

void add_delisting_returns(const RawMarket& raw, Market& market) {
  if (!raw.reads(kDelistingReturn)) return;
  std::int64_t newest = kAllTimes.begin;
  for (const Series& series : market.series) newest = std::max(newest, series.bars.back().time);
  for (Series& series : market.series) {
    const std::span returns = actions_of(raw, series, kDelistingReturn);
    for (auto& [row, final_return] : series.delistings)
      final_return = return_after(returns, series.bars, row).value_or(NAN);
    for (const Delisting& delisting : final_returns(returns, series.bars)) mark(series, delisting);
    // Some files have 0 for the symbols that are still listed.
    if (return_after(returns, series.bars, series.bars.size() - 1) == 0 &&
        series.bars.back().time < newest - kDay + kHour)
      mark(series, {std::ssize(series.bars) - 1, 0});
  }
}

void check_actions(const RawMarket& raw, const Market& market, const ImportSettings& settings,
                   std::vector<std::string>& warnings) {
  for (const Role role : kActionRoles) {
    if (const SuspectedColumns column(raw, settings, role); column.exists()) {
      refuse_if_needed(raw, market, role, column);
      if (raw.action_samples.contains(role) && raw.action_samples.at(role).size() > 1 &&
          !is_applied(raw, market, role))
        warnings.push_back(
            fmt::format("{} is not used; if {}, pass {}", column.subject(), hint_for(role),
                        column.flag(role, role == kDividend && is_applied(raw, market, kSplit))));
    }
    if (!raw.reads(role) || (role != kAdjFactor && role != kSplit)) continue;
    const JumpTally jumps = tally_jumps(raw, market, role);
    if (2 * jumps.doubled > jumps.steps)
      throw InputError(
          fmt::format("the {} of --columns runs the other way, so it would double the jumps of the "
                      "prices; write each value x as 1 / x",
                      kRoleNames.at(role)));
    if (2 * jumps.opposite > jumps.steps)
      throw InputError(fmt::format(
          "the prices are adjusted already, since the {} of --columns would make them jump, as {}; "
          "leave it out{}",
          kRoleNames.at(role), jumps.example, role == kAdjFactor ? ", or name it as factor" : ""));
  }
}

}  // namespace lockstep
