#include "lockstep/data/split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

using Times = std::vector<std::int64_t>;

/// Training, validation and test among `count` items.
std::array<Range, 3> cut(std::int64_t count, const SplitSettings& settings) {
  const auto before_last = [count](double fraction) {
    return count - std::llround(fraction * static_cast<double>(count));
  };
  const std::int64_t test = before_last(settings.test_fraction);
  const std::int64_t validation =
      before_last(settings.test_fraction + settings.validation_fraction);
  return {{{0, validation}, {validation, test}, {test, count}}};
}

/// `offsets` count from the symbol's first row.
Range tradable_rows(const Dataset& data, const Symbol& symbol, Range offsets) {
  const Range rows{symbol.rows.begin + std::max(offsets.begin, data.warmup()),
                   symbol.rows.begin + offsets.end};
  return rows.size() >= 2 ? rows : Range{};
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

Window time_window(const Dataset& data, std::span<const std::int64_t> stamps) {
  Window window{std::vector<Range>(data.symbols().size()), 0};
  if (stamps.size() < 2) return window;
  const double elapsed = static_cast<double>(stamps.back()) - static_cast<double>(stamps.front());
  window.bars_per_year = static_cast<double>(stamps.size() - 1) * kYear / elapsed;
  std::ranges::transform(data.symbols(), window.rows.begin(), [&](const Symbol& symbol) {
    const Times times = data.times(symbol.rows);
    return tradable_rows(data, symbol,
                         {std::ranges::lower_bound(times, stamps.front()) - times.begin(),
                          std::ranges::upper_bound(times, stamps.back()) - times.begin()});
  });
  return window;
}

std::array<Window, 3> cut_windows(const Dataset& data, const SplitSettings& settings) {
  std::array<Window, 3> windows;
  if (data.has_time()) {
    const Times stamps = distinct_times(data);
    std::ranges::transform(cut(std::ssize(stamps), settings), windows.begin(), [&](Range part) {
      return time_window(data, std::span(stamps).subspan(part.begin, part.size()));
    });
    return windows;
  }
  for (const Symbol& symbol : data.symbols()) {
    const std::array<Range, 3> parts = cut(symbol.rows.size(), settings);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      windows[i].rows.push_back(tradable_rows(data, symbol, parts[i]));
    }
  }
  return windows;
}

}  // namespace

std::vector<SymbolRows> rows_at(std::span<const SymbolRows> parts, Range positions) {
  std::vector<SymbolRows> found;
  for (const auto& [symbol, all] : parts) {
    const Range rows{all.begin + std::max<std::int64_t>(positions.begin, 0),
                     std::min(all.end, all.begin + positions.end)};
    if (!rows.empty()) found.push_back({symbol, rows});
    positions = {positions.begin - all.size(), positions.end - all.size()};
  }
  return found;
}

std::int64_t count_rows(std::span<const SymbolRows> parts) {
  std::int64_t total = 0;
  for (const SymbolRows& part : parts) total += part.rows.size();
  return total;
}

std::vector<SymbolRows> Window::parts(std::int64_t purged) const {
  std::vector<SymbolRows> found;
  for (int symbol = 0; symbol < std::ssize(rows); ++symbol) {
    if (rows[symbol].size() > purged)
      found.push_back({symbol, {rows[symbol].begin, rows[symbol].end - purged}});
  }
  return found;
}

Split split_dataset(const World& world, const Dataset& data, const SplitSettings& settings) {
  if (settings.validation_fraction + settings.test_fraction >= 1) {
    throw InputError("--validation-fraction and --test-fraction leave nothing to train on");
  }
  std::array<Window, 3> windows;
  if (world.is_root()) windows = cut_windows(data, settings);
  for (Window& window : windows) {
    std::vector<double> bars_per_year{settings.bars_per_year.value_or(window.bars_per_year)};
    world.broadcast(window.rows);
    world.broadcast(bars_per_year);
    window.bars_per_year = bars_per_year[0];
  }
  const Split split{windows[0], windows[1], windows[2]};
  if (split.training.bars() == 0 ||
      (split.validation.bars() == 0 && settings.validation_fraction > 0) ||
      (split.test.bars() == 0 && settings.test_fraction > 0)) {
    throw InputError(fmt::format(
        "{}: too few bars: after a warm-up of {} a symbol, its {} leave {} for training, {} for "
        "validation and {} for the test",
        data.name(), data.warmup(), data.rows(), split.training.bars(), split.validation.bars(),
        split.test.bars()));
  }
  return split;
}

}  // namespace lockstep
