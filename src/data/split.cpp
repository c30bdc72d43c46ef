#include "lockstep/data/split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

using Times = std::vector<std::int64_t>;
/// The places of some windows among so many bars.
using Cutter = std::function<std::vector<Range>(std::int64_t count)>;

constexpr int kTest = 2;

/// Training, validation and test, fold after fold.
std::vector<Range> cut(std::int64_t count, const SplitSettings& settings) {
  const auto before_last = [count](double fraction) {
    return count - std::llround(fraction * static_cast<double>(count));
  };
  const std::int64_t tests = before_last(settings.test_fraction);
  const std::int64_t validation =
      before_last(settings.test_fraction + settings.validation_fraction);
  if (settings.folds == 0) return {{0, validation}, {validation, tests}, {tests, count}};
  std::vector<Range> parts;
  for (int fold = 0; fold < settings.folds; ++fold) {
    const auto [shift, end] = shard(count - tests, settings.folds, fold);
    parts.push_back({settings.window == "rolling" ? shift : 0,
                     validation + shift - std::int64_t{2} * settings.purge});
    parts.push_back({validation + shift - settings.purge, tests + shift - settings.purge});
    parts.push_back({tests + shift, tests + end});
  }
  return parts;
}

void check_count(const Dataset& data, std::int64_t count, const SplitSettings& settings,
                 MinimumBars minimum) {
  const auto is_too_few = [&](std::int64_t bars) {
    const std::vector<Range> parts = cut(bars, settings);
    return parts[0].size() < data.warmup() + minimum.training ||
           (settings.validation_fraction > 0 && parts[1].size() < minimum.validation) ||
           (settings.test_fraction > 0 && parts.back().size() < 2);
  };
  if (!is_too_few(count)) return;
  const std::int64_t needed =
      *std::ranges::partition_point(std::views::iota(count, std::int64_t{1} << 50), is_too_few);
  throw InputError(
      fmt::format("{}: too few bars: it has {} in time, and {} need {}, a warm-up of {} included",
                  data.name(), count,
                  settings.folds > 0 ? fmt::format("{} folds with these settings", settings.folds)
                                     : "these settings",
                  needed, data.warmup()));
}

Times distinct_times(const Dataset& data) {
  Times all;
  for (const Symbol& symbol : data.symbols()) {
    const Times times = data.times(symbol.rows);
    Times merged;
    std::ranges::set_union(all, times, std::back_inserter(merged));
    all = std::move(merged);
  }
  // Seconds, milliseconds or microseconds, read as nanoseconds, all fall early in 1970.
  if (all.back() < 100 * kDay && all.back() / 2 < all.front() && all.front() > 0) {
    throw InputError(fmt::format("{}: /time runs from {} to {}; it must be in nanoseconds",
                                 data.name(), format_time(all.front()), format_time(all.back())));
  }
  return all;
}

/// `offsets` count from the symbol's first row.
Range tradable_rows(const Dataset& data, const Symbol& symbol, Range offsets, bool leads_in) {
  if (offsets.empty()) return {};
  const Range rows{symbol.rows.begin + std::max(offsets.begin - (leads_in ? 1 : 0), data.warmup()),
                   symbol.rows.begin + offsets.end};
  return rows.size() >= 2 ? rows : Range{};
}

Range places_in(const Times& times, Range period) {
  return {std::ranges::lower_bound(times, period.begin) - times.begin(),
          std::ranges::lower_bound(times, period.end) - times.begin()};
}

std::vector<Window> windows_by_time(const Dataset& data, const Times& stamps,
                                    const std::vector<Range>& parts, bool tests_lead_in) {
  std::vector<Window> windows(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].size() < 2) continue;
    const Range period{stamps[parts[i].begin], stamps[parts[i].end - 1] + 1};
    const double elapsed = static_cast<double>(period.end - 1) - static_cast<double>(period.begin);
    windows[i] = {{}, static_cast<double>(parts[i].size() - 1) * kYear / elapsed, period};
  }
  for (const Symbol& symbol : data.symbols()) {
    const Times times = data.times(symbol.rows);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      windows[i].rows.push_back(tradable_rows(data, symbol, places_in(times, windows[i].period),
                                              tests_lead_in && i % 3 == kTest));
    }
  }
  return windows;
}

/// The periods are those of the longest symbol.
std::vector<Window> windows_by_row(const Dataset& data, const Cutter& cutter, std::int64_t longest,
                                   bool tests_lead_in) {
  std::vector<Window> windows;
  for (const Range period : cutter(longest)) windows.push_back({.period = period});
  for (const Symbol& symbol : data.symbols()) {
    const std::vector<Range> parts = cutter(symbol.rows.size());
    for (std::size_t i = 0; i < parts.size(); ++i)
      windows[i].rows.push_back(
          tradable_rows(data, symbol, parts[i], tests_lead_in && i % 3 == kTest));
  }
  return windows;
}

std::int64_t longest_symbol(const Dataset& data) {
  return std::ranges::max(data.symbols(), {},
                          [](const Symbol& symbol) { return symbol.rows.size(); })
      .rows.size();
}

void share(const World& world, std::vector<Window>& windows, std::optional<double> bars_per_year) {
  for (Window& window : windows) {
    std::vector<double> own_year{window.bars_per_year};
    window.rows.push_back(window.period);
    world.broadcast(window.rows);
    world.broadcast(own_year);
    window.period = window.rows.back();
    window.rows.pop_back();
    window.bars_per_year = bars_per_year.value_or(own_year[0]);
  }
}

}  // namespace

std::vector<Split> split_dataset(const World& world, const Dataset& data,
                                 const SplitSettings& settings, MinimumBars minimum) {
  if (settings.validation_fraction + settings.test_fraction >= 1) {
    throw InputError("--validation-fraction and --test-fraction leave nothing to train on");
  }
  if (settings.folds > 0 && settings.test_fraction == 0)
    throw InputError("--test-fraction must be above 0 to walk forward");
  const bool leads_in = settings.folds > 0 && minimum.trades;
  std::vector<Window> windows(3UL * std::max(settings.folds, 1));
  if (world.is_root() && data.has_time()) {
    const Times stamps = distinct_times(data);
    check_count(data, std::ssize(stamps), settings, minimum);
    windows = windows_by_time(data, stamps, cut(std::ssize(stamps), settings), leads_in);
  } else if (world.is_root()) {
    check_count(data, longest_symbol(data), settings, minimum);
    windows = windows_by_row(
        data, [&](std::int64_t count) { return cut(count, settings); }, longest_symbol(data),
        leads_in);
  }
  share(world, windows, settings.bars_per_year);
  std::vector<Split> splits;
  for (std::size_t i = 0; i < windows.size(); i += 3) {
    const Split& split = splits.emplace_back(Split{windows[i], windows[i + 1], windows[i + kTest]});
    if (split.training.bars() > 0 &&
        (split.validation.bars() > 0 || settings.validation_fraction == 0) &&
        (split.test.bars() > 0 || settings.test_fraction == 0))
      continue;
    throw InputError(
        fmt::format("{}: too few bars: after a warm-up of {} a symbol, its {} leave {} for "
                    "training, {} for validation and {} for the test",
                    data.name(), data.warmup(), data.rows(), split.training.bars(),
                    split.validation.bars(), split.test.bars()));
  }
  return splits;
}

void check_year_is_known(const Dataset& data, std::optional<double> bars_per_year) {
  if (!data.has_time() && !bars_per_year)
    throw InputError(data.name() + ": there is no /time, so --bars-per-year is required");
}

Window window_of(const World& world, const Dataset& data, Range period,
                 std::optional<double> bars_per_year) {
  std::vector<Window> windows(1);
  if (world.is_root() && data.has_time()) {
    const Times stamps = distinct_times(data);
    windows = windows_by_time(data, stamps, {places_in(stamps, period)}, false);
  } else if (world.is_root()) {
    const auto within = [&](std::int64_t count) {
      return std::vector{
          Range{std::max<std::int64_t>(period.begin, 0), std::min(period.end, count)}};
    };
    windows = windows_by_row(data, within, longest_symbol(data), false);
  }
  share(world, windows, bars_per_year);
  return windows[0];
}

}  // namespace lockstep
