#include "lockstep/import/cleaning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/import/actions.hpp"

namespace lockstep {
namespace {

/// Prices that passed through a float miss their range by this much.
constexpr double kRounding = 3e-7;

/// While the clocks go back, times come twice. The file's own order tells which is which.
void unfold_repeated_hours(std::deque<RawBar>& bars) {
  const auto repeats = [](const RawBar& raw) { return raw.repeat_seconds != 0; };
  for (auto first = std::ranges::find_if(bars, repeats); first != bars.end();) {
    const auto end = std::find_if_not(first, bars.end(), repeats);
    const RawBar& before = first == bars.begin() ? *first : first[-1];
    if (before.bar.time > (end == bars.end() ? end[-1] : *end).bar.time) std::reverse(first, end);
    const auto last_early = std::adjacent_find(first, end, [](const RawBar& a, const RawBar& b) {
      return b.bar.time <= a.bar.time && b.bar != a.bar;
    });
    for (auto late = last_early == end ? end : last_early + 1; late != end; ++late)
      late->bar.time += late->repeat_seconds * kSecond;
    first = std::find_if(end, bars.end(), repeats);
  }
}

std::span<const float> extras_of(const RawSeries& raw, const RawBar& bar, std::size_t count) {
  return std::span(raw.extras).subspan(bar.order * count, count);
}

std::array<double, 2> costs_of(const RawSeries& raw, const RawBar& bar) {
  return bar.order < raw.costs.size() ? raw.costs[bar.order] : std::array<double, 2>{NAN, NAN};
}

double kept_of(const RawSeries& raw, const RawBar& bar, std::size_t column) {
  return bar.order < raw.kept[column].size() ? raw.kept[column][bar.order] : NAN;
}

/// A column that the symbol lacks stays empty. A vwap is a price, and is adjusted as one.
void add_columns(const RawSeries& raw, std::span<const KeptColumn> kept, Series& series) {
  series.columns.resize(kept.size());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (raw.kept[i].empty()) continue;
    const bool is_price = kept[i].name == "vwap";
    for (const RawBar& bar : raw.bars) {
      const double value = kept_of(raw, bar, i);
      const double factor = value > 0 ? bar.adjusted_close / bar.bar.close : NAN;
      series.columns[i].push_back(is_price ? value * factor : value);
    }
  }
}

/// A blank spread leaves the symbol's own, and a blank funding rate the one before.
void add_terms(const RawMarket& market, const RawSeries& raw, Series& series) {
  const auto any_has = [&](std::size_t cost) {
    return std::ranges::any_of(raw.costs,
                               [&](const auto& own) { return !std::isnan(own.at(cost)); });
  };
  const bool has_spreads = any_has(0) && market.spread_fault.empty();
  const bool has_funding = any_has(1);
  const bool is_adjusted = std::ranges::any_of(
      raw.bars, [](const RawBar& bar) { return bar.adjusted_close != bar.bar.close; });
  const bool has_offsets =
      std::ranges::any_of(raw.bars, [](const RawBar& bar) { return bar.utc_offset != 0; });
  double latest = 0;
  for (const RawBar& bar : raw.bars) {
    if (has_offsets) series.utc_offsets.push_back(bar.utc_offset);
    const auto [spread, funding] = costs_of(raw, bar);
    if (has_spreads) series.spreads.push_back(spread);
    if (has_funding) series.funding.push_back(latest = std::isnan(funding) ? latest : funding);
    if (is_adjusted) series.adjustments.push_back(bar.adjusted_close / bar.bar.close);
  }
}

bool are_alike(const RawSeries& raw, const RawBar& a, const RawBar& b,
               std::span<const KeptColumn> kept) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (kept[i].is_needed && !same(kept_of(raw, a, i), kept_of(raw, b, i))) return false;
  }
  const std::size_t extras = raw.extras.size() / raw.bars.size();
  return a.bar == b.bar && a.adjusted_close == b.adjusted_close &&
         std::ranges::equal(costs_of(raw, a), costs_of(raw, b), same) &&
         std::ranges::equal(extras_of(raw, a, extras), extras_of(raw, b, extras), same);
}

void drop_duplicates(const RawMarket& market, const std::string& symbol, RawSeries& raw,
                     const ImportSettings& settings, Repairs& repairs) {
  std::ranges::sort(raw.bars, {},
                    [](const RawBar& row) { return std::pair(row.bar.time, row.order); });
  std::optional<std::array<RawBar, 2>> clash;
  std::int64_t clashes = 0;
  auto kept = raw.bars.begin();
  for (auto next = kept + 1; next != raw.bars.end(); ++next) {
    if (next->bar.time != kept->bar.time) {
      *++kept = *next;
    } else if (are_alike(raw, *kept, *next, settings.kept)) {
      ++repairs.duplicates;
    } else {
      if (clashes++ == 0) clash = {*kept, *next};
      if (settings.duplicates == "last") *kept = *next;
    }
  }
  raw.bars.erase(kept + 1, raw.bars.end());
  repairs.revised += clashes;
  if (!clash || !settings.duplicates.empty()) return;
  // Where most times clash, the rows are of several symbols or times, and none must be dropped.
  const auto& [a, b] = *clash;
  const char* way_on = 2 * (clashes - 1) < std::ssize(raw.bars)
                           ? "--duplicates first or --duplicates last keeps one, and --timezone "
                             "reads an hour that local clocks repeat"
                       : a.file != b.file ? "files of different symbols need different names"
                                          : "--columns symbol=TITLE, time=TITLE or clock=TITLE "
                                            "names a column that tells them apart";
  throw InputError(fmt::format("{} and {}: two different bars of {} at {}; {}", market.place_of(a),
                               market.place_of(b), quote(symbol), format_time(a.bar.time), way_on));
}

/// An open or close outside its bar's range could be traded for a profit that nobody could have
/// had.
void check_ranges(const RawMarket& market, const std::string& symbol,
                  const std::deque<RawBar>& bars, Repairs& repairs) {
  std::int64_t carried = 0;
  std::int64_t closes = 0;
  std::int64_t faults = 0;
  const RawBar* first = nullptr;
  for (double close_before = 0; const RawBar& raw : bars) {
    const Bar& bar = raw.bar;
    const auto is_outside = [&](double price) {
      return price < bar.low * (1 - kRounding) || price > bar.high * (1 + kRounding);
    };
    const bool is_carried =
        std::exchange(close_before, bar.close) == bar.open && !is_outside(bar.close);
    if (!is_outside(bar.open) && !is_outside(bar.close)) continue;
    if (!is_carried && faults++ == 0) first = &raw;
    carried += is_carried ? 1 : 0;
    closes += is_outside(bar.open) ? 0 : 1;
  }
  repairs.widened += faults + carried;
  if (100 * carried > std::ssize(bars)) repairs.carried_opens += carried;
  // A fault or two in a short symbol says nothing of a long file.
  if (100 * faults <= (faults > 2 ? std::ssize(bars) : market.bars)) return;
  throw InputError(
      fmt::format("{}: the open or close lies outside the range from low to high, as in {} of the "
                  "{} bars of {}; {}",
                  market.place_of(*first), faults, bars.size(), quote(symbol),
                  !market.dialects[first->file].has_titled_prices
                      ? fmt::format("probably the columns are in another order; {}", kNameThem)
                  : 2 * closes > faults ? "probably the closes are adjusted and the other prices "
                                          "are not. --closes-only trades on the closes alone"
                                        : "--closes-only trades on the closes alone"));
}

Bar adjusted_and_widened(const RawBar& raw) {
  const double factor = raw.adjusted_close / raw.bar.close;
  // A price that equals the close must still do so afterwards.
  const auto adjusted = [&](double price) {
    return price == raw.bar.close ? raw.adjusted_close : price * factor;
  };
  Bar bar{raw.bar.time,          adjusted(raw.bar.open), adjusted(raw.bar.high),
          adjusted(raw.bar.low), raw.adjusted_close,     raw.bar.volume};
  std::tie(bar.low, bar.high) = std::minmax({bar.open, bar.high, bar.low, bar.close});
  return bar;
}

}  // namespace

Series clean_series(const RawMarket& market, const std::string& symbol, RawSeries raw,
                    const ImportSettings& settings, Repairs& repairs) {
  const std::size_t extras = raw.extras.size() / raw.bars.size();
  unfold_repeated_hours(raw.bars);
  drop_duplicates(market, symbol, raw, settings, repairs);
  check_ranges(market, symbol, raw.bars, repairs);
  const auto actions = market.actions.find(symbol);
  const Actions none;
  const std::vector<double> factors =
      apply_actions(market, actions != market.actions.end() ? actions->second : none, raw.bars);
  Series series{.symbol = symbol,
                .source_closes = {{raw.bars.front().bar.close, raw.bars.back().bar.close}}};
  add_terms(market, raw, series);
  if (!factors.empty()) series.adjustments.resize(factors.size(), 1);
  for (std::size_t i = 0; i < factors.size(); ++i) series.adjustments[i] *= factors[i];
  add_columns(raw, settings.kept, series);
  series.bars.reserve(raw.bars.size());
  // A blank takes the value before it, which shows nothing of the future.
  std::vector<float> latest(extras);
  for (; !raw.bars.empty(); raw.bars.pop_front()) {
    series.bars.push_back(adjusted_and_widened(raw.bars.front()));
    if (const auto fault = price_fault(series.bars.back())) {
      throw InputError(
          fmt::format("{}: once adjusted, {}", market.place_of(raw.bars.front()), *fault));
    }
    for (std::size_t i = 0; const float value : extras_of(raw, raw.bars.front(), extras)) {
      repairs.filled_extras += std::isnan(value) ? 1 : 0;
      series.extras.push_back(latest[i] = std::isnan(value) ? latest[i] : value);
      ++i;
    }
  }
  return series;
}

}  // namespace lockstep
