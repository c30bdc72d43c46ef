#include "lockstep/data/split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

using Times = SharedArray<std::int64_t>;
/// The places of some windows among so many bars.
using Cutter = std::function<std::vector<Range>(std::int64_t count)>;

enum Part : std::size_t { kTraining, kValidation, kTest, kBeforeTest, kParts };

/// The tests' places among the bars from `first` on.
std::vector<Range> cut_tests(std::int64_t first, std::int64_t count,
                             const SplitSettings& settings) {
  std::vector<Range> tests;
  if (settings.retrain_every == 0) {
    for (int fold = 0; fold < std::max(settings.folds, 1); ++fold) {
      const auto [begin, end] = shard(count - first, std::max(settings.folds, 1), fold);
      tests.push_back({first + begin, first + end});
    }
    return tests;
  }
  if ((count - first - 2) / settings.retrain_every >= kMaxFolds) {
    throw InputError(
        fmt::format("--retrain-every {} cuts {} test bars into more than the limit of {} folds",
                    settings.retrain_every, count - first, kMaxFolds));
  }
  // A last bar that is left over goes to the fold before.
  for (; tests.empty() || first + 1 < count; first += settings.retrain_every)
    tests.push_back({first, first + settings.retrain_every});
  tests.back().end = count;
  return tests;
}

/// Each Part, fold after fold. `first_test` is a place, where the settings fix it.
std::vector<Range> cut(std::int64_t count, const SplitSettings& settings,
                       std::optional<std::int64_t> first_test) {
  const auto share = [count](double fraction) {
    return std::llround(fraction * static_cast<double>(count));
  };
  const std::int64_t tests = first_test.value_or(count - share(settings.test_fraction));
  const std::int64_t validation =
      first_test ? tests - share(settings.validation_fraction)
                 : count - share(settings.test_fraction + settings.validation_fraction);
  const std::int64_t purge =
      settings.walks_forward() || settings.purges_without_folds ? settings.purge : 0;
  const std::int64_t before_test = settings.has_test() ? purge : 0;
  std::vector<Range> parts;
  for (const Range test : cut_tests(tests, count, settings)) {
    const std::int64_t shift = test.begin - tests;
    const std::int64_t first = settings.window == "rolling" ? shift : 0;
    parts.insert(parts.end(), {{first, validation + shift - before_test - purge},
                               {validation + shift - before_test, test.begin - before_test},
                               test,
                               {first, test.begin - before_test}});
  }
  return parts;
}

/// Cuts the windows with `cut`, and refuses any that are too short.
std::vector<Range> checked_cut(const Dataset& data, std::int64_t count, SplitSettings settings,
                               std::optional<std::int64_t> first_test, MinimumBars minimum) {
  const auto is_too_few = [&](std::int64_t bars) {
    const std::vector<Range> parts = cut(bars, settings, first_test);
    return parts[kTraining].size() < data.warmup() + minimum.training ||
           (settings.validation_fraction > 0 && parts[kValidation].size() < minimum.validation) ||
           (settings.has_test() && parts[parts.size() - kParts + kTest].size() < 2);
  };
  if (!is_too_few(count)) return cut(count, settings, first_test);
  if (first_test) {
    const std::vector<Range> parts = cut(count, settings, first_test);
    throw InputError(fmt::format(
        "{}: too few bars: --test-from leaves {} of its {} for training, {} for validation and {} "
        "for the tests, where {}, {} and {} are needed",
        data.name(), std::max<std::int64_t>(parts[kTraining].size(), 0), count,
        parts[kValidation].size(), count - *first_test, data.warmup() + minimum.training,
        minimum.validation, 2 * parts.size() / kParts));
  }
  const std::string asked = settings.folds > 0 && settings.retrain_every == 0
                                ? fmt::format("{} folds with these settings", settings.folds)
                                : "these settings";
  // The first fold is the one that lacks bars.
  if (std::exchange(settings.retrain_every, 0) > 0) settings.folds = 1;
  const std::int64_t needed =
      *std::ranges::partition_point(std::views::iota(count, std::int64_t{1} << 50), is_too_few);
  throw InputError(
      fmt::format("{}: too few bars: it has {} in time, and {} need {}, a warm-up of {} included",
                  data.name(), count, asked, needed, data.warmup()));
}

/// How a window's times become rows.
struct RowRules {
  std::int64_t warmup = 0;
  Clock clock = Clock::kBySymbol;
  bool tests_lead_in = false;
  bool counts_dates = true;
};

Times times_of(const Dataset& data, int symbol, bool counts_dates) {
  const Range rows = data.symbols()[symbol].rows;
  return counts_dates ? data.aligned_times({symbol, rows}) : data.times(rows);
}

Times all_times(const Dataset& data, bool counts_dates) {
  return union_of_times(data.symbols().size(),
                        [&](int symbol) { return times_of(data, symbol, counts_dates); });
}

/// `offsets` count from the symbol's first row.
Range tradable_rows(const Symbol& symbol, Range offsets, const RowRules& rules, bool leads_in) {
  if (offsets.empty()) return {};
  const Range rows{symbol.rows.begin + std::max(offsets.begin - (leads_in ? 1 : 0), rules.warmup),
                   symbol.rows.begin + offsets.end};
  return rows.size() >= (rules.clock == Clock::kShared ? 1 : 2) ? rows : Range{};
}

Range places_in(std::span<const std::int64_t> times, Range period) {
  return {std::ranges::lower_bound(times, period.begin) - times.begin(),
          std::ranges::lower_bound(times, period.end) - times.begin()};
}

std::vector<Window> windows_by_time(const Dataset& data, const Times& stamps,
                                    const std::vector<Range>& parts, const RowRules& rules) {
  std::vector<Window> windows(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].size() < 2) continue;
    const Range period{stamps[parts[i].begin], stamps[parts[i].end - 1] + 1};
    const bool begins_earlier =
        rules.tests_lead_in && rules.clock == Clock::kShared && i % kParts == kTest;
    windows[i] = {{},
                  bars_in_a_year(stamps, {parts[i].begin - (begins_earlier ? 1 : 0), parts[i].end}),
                  period};
  }
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const Times times = times_of(data, symbol, rules.counts_dates);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const bool leads_in = rules.tests_lead_in && i % kParts == kTest;
      Range period = windows[i].period;
      if (leads_in && rules.clock == Clock::kShared && !period.empty())
        period.begin = stamps[parts[i].begin - 1];
      windows[i].rows.push_back(tradable_rows(data.symbols()[symbol], places_in(times, period),
                                              rules, leads_in && rules.clock == Clock::kBySymbol));
    }
  }
  return windows;
}

/// Cuts each symbol's windows by row. Their periods are those of the longest symbol.
std::vector<Window> windows_by_row(const Dataset& data, const Cutter& cutter, std::int64_t longest,
                                   const RowRules& rules) {
  std::vector<Window> windows;
  for (const Range period : cutter(longest)) windows.push_back({.period = period});
  for (const Symbol& symbol : data.symbols()) {
    const std::vector<Range> parts = cutter(symbol.rows.size());
    for (std::size_t i = 0; i < parts.size(); ++i)
      windows[i].rows.push_back(
          tradable_rows(symbol, parts[i], rules, rules.tests_lead_in && i % kParts == kTest));
  }
  return windows;
}

std::int64_t longest_symbol(const Dataset& data) {
  return std::ranges::max(data.symbols(), {},
                          [](const Symbol& symbol) { return symbol.rows.size(); })
      .rows.size();
}

/// Gives every rank the root's windows.
void share(const World& world, const Dataset& data, std::vector<Window>& windows,
           std::optional<double> bars_per_year) {
  std::vector<Range> ranges;
  std::vector<double> years;
  for (Window& window : windows) {
    std::ranges::copy(window.rows, std::back_inserter(ranges));
    ranges.push_back(window.period);
    years.push_back(bars_per_year.value_or(window.bars_per_year));
  }
  world.broadcast(ranges);
  world.broadcast(years);
  windows.clear();
  for (auto next = ranges.begin(); const double year : years) {
    const auto period = next + std::ssize(data.symbols());
    windows.push_back({{next, period}, year, *period});
    next = period + 1;
  }
}

std::vector<Window> cut_windows(const Dataset& data, const SplitSettings& settings,
                                MinimumBars minimum) {
  const RowRules rules{data.warmup(), minimum.clock, settings.walks_forward() && minimum.trades,
                       settings.counts_dates};
  std::optional<std::int64_t> first_test = settings.test_start;
  if (data.has_time()) {
    const Times stamps = all_times(data, settings.counts_dates);
    if (first_test) first_test = places_in(stamps, {*first_test}).begin;
    return windows_by_time(
        data, stamps, checked_cut(data, std::ssize(stamps), settings, first_test, minimum), rules);
  }
  const std::int64_t longest = longest_symbol(data);
  if (first_test) first_test = std::clamp<std::int64_t>(*first_test, 0, longest);
  const std::vector<Range> of_longest = checked_cut(data, longest, settings, first_test, minimum);
  const Cutter cutter = [&](std::int64_t count) {
    if (!first_test && settings.retrain_every == 0) return cut(count, settings, first_test);
    // A calendar is the same for all symbols.
    std::vector<Range> parts = of_longest;
    for (Range& part : parts) part.end = std::min(part.end, count);
    return parts;
  };
  return windows_by_row(data, cutter, longest, rules);
}

}  // namespace

std::vector<Split> split_dataset(const World& world, const Dataset& data,
                                 const SplitSettings& settings, MinimumBars minimum) {
  if (!settings.test_start && settings.validation_fraction + settings.test_fraction >= 1) {
    throw InputError("--validation-fraction and --test-fraction leave nothing to train on");
  }
  if (settings.walks_forward() && !settings.has_test())
    throw InputError("--test-fraction must be above 0 to walk forward");
  std::vector<Window> windows;
  if (world.is_root()) windows = cut_windows(data, settings, minimum);
  share(world, data, windows, settings.bars_per_year);
  std::vector<Split> splits;
  for (auto part = windows.begin(); part != windows.end(); part += kParts) {
    const Split& split = splits.emplace_back(
        Split{part[kTraining], part[kValidation], part[kTest], part[kBeforeTest]});
    if (split.training.bars() > 0 &&
        (split.validation.bars() > 0 || settings.validation_fraction == 0) &&
        (split.test.bars() > 0 || !settings.has_test()))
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

void set_benchmark_apart(Window& window, const Dataset& data, const std::string& name,
                         bool is_scored) {
  if (name.empty()) return;
  const std::optional<int> symbol = data.symbol_index().find(name);
  if (!symbol)
    throw InputError(fmt::format("--benchmark: {} has no symbol {}", data.name(), quote(name)));
  if (window.bars() == 0) return;
  window.benchmark = {*symbol, std::exchange(window.rows[*symbol], {})};
  const bool lacks_bars = is_scored && window.benchmark.rows.size() < 2;
  if (!lacks_bars && window.bars() > 0) return;
  throw InputError(fmt::format(
      "--benchmark {} {}{}", quote(name), lacks_bars ? "has no bars" : "leaves no symbol to trade",
      data.has_time() ? fmt::format(" from {} to {}", format_time(window.period.begin),
                                    format_time(window.period.end - 1))
                      : " in one of the windows"));
}

SharedArray<std::int64_t> distinct_times(const Dataset& data) { return all_times(data, true); }

double bars_per_year_of(const Dataset& data) {
  if (!data.has_time()) return 0;
  const Times stamps = distinct_times(data);
  return bars_in_a_year(stamps, {0, std::ssize(stamps)});
}

Window window_of(const Dataset& data, Range period, std::optional<double> bars_per_year,
                 std::int64_t warmup, Clock clock, bool leads_in) {
  const auto as_test = [](Range places) {
    std::vector<Range> parts(kTest);
    parts.push_back(places);
    return parts;
  };
  Window window;
  if (data.has_time()) {
    const Times stamps = distinct_times(data);
    const Range places = places_in(stamps, period);
    window = windows_by_time(data, stamps, as_test(places),
                             {warmup, clock, leads_in && places.begin > 0 && places.size() > 1})
                 .back();
  } else {
    const auto within = [&](std::int64_t count) {
      return as_test({std::max<std::int64_t>(period.begin, 0), std::min(period.end, count)});
    };
    window = windows_by_row(data, within, longest_symbol(data), {warmup, clock, leads_in}).back();
  }
  window.bars_per_year = bars_per_year.value_or(window.bars_per_year);
  return window;
}

Window whole_test(std::span<const Split> splits) {
  Window whole;
  for (const Split& split : splits) whole.extend(split.test);
  return whole;
}

}  // namespace lockstep
