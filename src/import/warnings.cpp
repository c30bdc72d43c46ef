#include "lockstep/import/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "lockstep/core/text.hpp"
#include "lockstep/data/splits.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

using Finding = std::optional<std::string>;

constexpr std::size_t kVolumeWindow = 200;
constexpr double kVolumeFactor = 50;
constexpr std::size_t kSymbolsCompared = 100;

template <class T>
T nth_largest(std::vector<T> values, std::size_t n) {
  std::nth_element(values.begin(), values.begin() + n, values.end(), std::greater());
  return values[n];
}

bool is_delisted(const Series& series, std::size_t bar) {
  return std::ranges::binary_search(series.delistings, static_cast<std::int64_t>(bar), {},
                                    &Delisting::row);
}

/// How far the other symbols typically move into their bars of this time.
double move_of_others(const Market& market, const Series& own, std::int64_t time) {
  std::vector<double> moves;
  for (std::size_t i = 0; i < market.series.size();
       i += market.series.size() / kSymbolsCompared + 1) {
    const std::vector<Bar>& bars = market.series[i].bars;
    const auto bar = std::ranges::lower_bound(bars, time, {}, &Bar::time);
    if (&market.series[i] != &own && bar != bars.begin() && bar != bars.end() && bar->time == time)
      moves.push_back(size_of_move(bar[-1].close, bar->close));
  }
  return moves.size() < 3 ? 0 : nth_largest(moves, moves.size() / 2);
}

/// A jump that the other symbols share is a real one.
Finding find_split(const Market& market, const Series& series) {
  for (std::size_t i = 0; i < series.bars.size(); ++i) {
    const std::optional<SuspectedSplit> split = suspected_split(series.bars, i);
    const std::int64_t time = series.bars[i].time;
    if (!split || (i > 0 && is_delisted(series, i - 1)) ||
        2 * move_of_others(market, series, time) > split->calm_move())
      continue;
    return fmt::format(
        "the price jumps from {:.6g} to {:.6g} {} {}, which looks like a split that was not "
        "adjusted for",
        split->from, split->to, split->is_inside_bar ? "inside the bar of" : "at",
        format_time(time));
  }
  return std::nullopt;
}

/// A live quote that was appended to whole bars lies off their grid of times.
Finding find_stray_end(const Series& series) {
  constexpr std::size_t kBarsCompared = 400;
  if (series.bars.size() < 10) return std::nullopt;
  const auto before = std::span(series.bars)
                          .first(series.bars.size() - 1)
                          .last(std::min(kBarsCompared, series.bars.size() - 1));
  std::vector<std::int64_t> times(before.size());
  std::ranges::transform(before, times.begin(), &Bar::time);
  const std::int64_t length = std::min(bar_length(times).value_or(kDay), kDay);
  const std::int64_t last = series.bars.back().time;
  std::set<std::int64_t> offsets;
  for (const std::int64_t time : times) offsets.insert((last - time) % length);
  // Summer time moves the grid by an hour.
  if (offsets.size() > 4 || offsets.contains(0) || offsets.contains(kHour) ||
      offsets.contains(kDay - kHour))
    return std::nullopt;
  return fmt::format(
      "the last bar, at {}, is stamped unlike the others, as a live quote is; take it out if it is "
      "no whole bar",
      format_time(last));
}

/// A gap is long beside the bars, and beside the longest pause of an ordinary week. In a panel
/// that closes for weekends, it is also longer than a holiday such as the Lunar New Year.
Finding find_gap(const Market& market, const Series& series) {
  constexpr std::int64_t kLongestHoliday = 12 * kDay;
  std::vector<std::int64_t> steps(series.bars.size() - 1);
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps[i] = is_delisted(series, i) ? 0 : series.bars[i + 1].time - series.bars[i].time;
  if (steps.size() < 3) return std::nullopt;
  const auto longest = std::ranges::max_element(steps);
  const std::size_t weeks =
      (series.bars.back().time - series.bars.front().time - *longest) / (7 * kDay);
  const std::int64_t weekly =
      weeks < 2 ? 2 * kDay : nth_largest(steps, std::min(weeks, steps.size()) / 2);
  if (*longest / 5 <= std::max(nth_largest(steps, steps.size() / 2), weekly / 2) ||
      (market.series.size() > 1 && weekly >= 2 * kDay && *longest <= kLongestHoliday))
    return std::nullopt;
  return fmt::format(
      "there is a gap of {} after {}; a position is held across it, unless --delist-after makes it "
      "a delisting",
      format_duration(static_cast<double>(*longest)),
      format_time(series.bars[longest - steps.begin()].time));
}

Finding find_volume_change(const Series& series) {
  const std::size_t window = std::clamp<std::size_t>(series.bars.size() / 6, 10, kVolumeWindow);
  std::vector<double> medians;
  for (std::size_t first = 0; first + window <= series.bars.size(); first += window) {
    std::vector<double> volumes(window);
    std::transform(&series.bars[first], &series.bars[first] + window, volumes.begin(),
                   std::mem_fn(&Bar::volume));
    medians.push_back(nth_largest(volumes, window / 2));
  }
  for (std::size_t i = 2; i < medians.size(); ++i) {
    const auto [low, high] = std::minmax(medians[i - 2], medians[i]);
    if (low == 0 || high < kVolumeFactor * low) continue;
    const double direction = medians[i] > medians[i - 2] ? 1 : -1;
    // The change is where the fewest bars lie on the wrong side of the level between the two.
    std::size_t change = 0;
    for (std::int64_t row = (i - 2) * window, balance = 0, best = 0;
         std::cmp_less(row, (i + 1) * window); ++row) {
      balance += direction * (series.bars[row].volume - std::sqrt(low * high)) < 0 ? 1 : -1;
      if (balance > best) std::tie(best, change) = std::pair(balance, row);
    }
    return fmt::format(
        "the volume goes from about {:.3g} to {:.3g} after {}, which looks like a change of its "
        "unit",
        medians[i - 2], medians[i], format_time(series.bars[change].time));
  }
  return std::nullopt;
}

Finding find_only_warm_up(const Series& series, std::int64_t warmup) {
  if (std::ssize(series.bars) > warmup) return std::nullopt;
  return fmt::format(
      "its {} bars are all warm-up, so none can be traded; features need {} before a bar",
      series.bars.size(), warmup);
}

/// They stay apart, since some exchanges do tell shares by letter case.
Finding find_twins(const Market& market) {
  std::map<std::string, std::string> by_letters;
  for (const Series& series : market.series) {
    const auto [first, is_new] = by_letters.emplace(
        boost::to_upper_copy(boost::trim_copy_if(series.symbol, boost::is_any_of(" ."))),
        series.symbol);
    if (!is_new)
      return fmt::format("{} and {} are taken for two symbols", quote(first->second),
                         quote(series.symbol));
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> find_warnings(const Market& market, std::int64_t warmup) {
  const std::vector<std::function<Finding(const Series&)>> checks{
      [&](const Series& series) { return find_split(market, series); }, find_stray_end,
      [&](const Series& series) { return find_gap(market, series); }, find_volume_change,
      [&](const Series& series) { return find_only_warm_up(series, warmup); }};
  std::vector<std::string> warnings;
  for (const auto& check : checks) {
    int others = -1;
    for (const Series& series : market.series) {
      const Finding finding = check(series);
      if (finding && ++others == 0)
        warnings.push_back(fmt::format("{}: {}", quote(series.symbol), *finding));
    }
    if (others > 0) warnings.back() += fmt::format(" (and likewise in {} more)", others);
  }
  if (const Finding twins = find_twins(market)) warnings.push_back(*twins);
  return warnings;
}

}  // namespace lockstep
