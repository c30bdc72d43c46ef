#include "lockstep/eval/deployment.hpp"

#include <fmt/ranges.h>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"

namespace lockstep {
Deployment::Deployment(Dataset panel, MarketSettings settings, std::vector<Snapshot> seeds,
                       std::int64_t first_time)
    : data(std::move(panel)),
      market(std::move(settings)),
      members(std::move(seeds)),
      first_decision(first_time),
      threads(available_threads()),
      terms(make_terms(market, data, 1)) {
  terms.goes_on = true;
  if (!market.benchmark.empty()) benchmark = data.symbol_index().find(market.benchmark);
  newest_time_ = kAllTimes.begin;
  std::size_t funded = 0;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    if (symbol != benchmark) newest_time_ = std::max(newest_time_, last_time(symbol));
    if (const Range rows = traded_rows(symbol);
        market.capital && is_ever_eligible(data, {rows.begin, rows.end - 1}))
      ++funded;
  }
  terms.accounts = static_cast<double>(std::max<std::size_t>(funded, 1));
}

Deployment::Deployment(Dataset panel, MarketSettings settings, SharedArray<double> values)
    : Deployment(std::move(panel), std::move(settings), {}, kAllTimes.end) {
  signals = std::move(values);
}

Range Deployment::traded_rows(int symbol) const {
  const Range rows = data.symbols()[symbol].rows;
  return {symbol == benchmark ? rows.end : std::min(rows.begin + warmup(), rows.end), rows.end};
}

std::int64_t Deployment::last_time(int symbol) const {
  const std::int64_t end = data.symbols()[symbol].rows.end;
  return data.has_time() ? data.aligned_times({symbol, {end - 1, end}})[0] : 0;
}

bool Deployment::is_stale(int symbol) const {
  const std::int64_t end = data.symbols()[symbol].rows.end;
  return last_time(symbol) < newest_time_ || !data.delistings({end - 1, end}).empty();
}

void Deployment::check_newest_bars() const {
  std::vector<std::string> young;
  std::vector<std::string> stale;
  bool are_all_young = true;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const auto& [name, rows] = data.symbols()[symbol];
    are_all_young = are_all_young && rows.size() <= warmup();
    // A symbol that left the universe before its bars ended is not missed.
    if (is_stale(symbol) && !is_ever_eligible(data, {rows.end - 1, rows.end})) continue;
    if (rows.size() <= warmup())
      young.push_back(fmt::format("{} has {}", quote(name), rows.size()));
    if (is_stale(symbol))
      stale.push_back(fmt::format("{} ({})", quote(name), format_time(last_time(symbol))));
  }
  const std::string too_few = fmt::format("{}: too few bars: {}, and the newest needs {} before it",
                                          data.name(), first_few(young), data.warmup());
  if (are_all_young) throw InputError(too_few);
  if (!young.empty())
    warn(std::array{too_few + "; such a symbol is marked warmup, and is not bought"});
  if (!stale.empty())
    warn(std::array{fmt::format("{}: the newest bar is of {}, but these symbols end before it: {}",
                                data.name(), format_time(newest_time_), first_few(stale))});
}

void Deployment::check_newest_time_is_whole() const {
  constexpr double kLeastShareWithBars = 0.8;
  // By time: the symbols whose newest bar before the newest time is there, and those of them that
  // have both.
  std::map<std::int64_t, std::array<int, 2>> counts;
  for (int symbol = 0; symbol < std::ssize(data.symbols()) && data.has_time(); ++symbol) {
    const Range rows = data.symbols()[symbol].rows;
    const bool has_newest = last_time(symbol) == newest_time_;
    const std::int64_t row = rows.end - (has_newest ? 2 : 1);
    if (symbol == benchmark || row < rows.begin) continue;
    auto& [before, both] = counts[data.aligned_times({symbol, {row, row + 1}})[0]];
    ++before;
    both += has_newest ? 1 : 0;
  }
  if (counts.empty()) return;
  const auto& [before, both] = counts.rbegin()->second;
  if (both >= kLeastShareWithBars * before) return;
  throw InputError(fmt::format(
      "{}: its newest time, {}, has bars for only {} of the {} symbols that had one at {}, so it "
      "looks incomplete; --allow-missing-bars gives orders for those that have one",
      data.name(), format_time(newest_time_), both, before, format_time(counts.rbegin()->first)));
}

std::vector<OrderGenerator> Deployment::generators() const {
  std::vector<OrderGenerator> all;
  for (const Snapshot& member : members) all.emplace_back(member, terms, market.spread);
  return all;
}

Tape Deployment::tape_of(RowBlock block) const {
  const auto& [name, rows] = data.symbols()[block.symbol];
  if (data.prices() == Prices::kNone)
    return {block, data.features(block.rows),
            std::vector(block.rows.size(), flat_move(name, market))};
  block.ends_part = block.rows.end == rows.end;
  return read_tape_block(data, block, market);
}

std::vector<RowBlock> Deployment::blocks_of(int symbol, Range rows) const {
  const std::int64_t border =
      std::clamp(data.symbols()[symbol].rows.begin + data.warmup(), rows.begin, rows.end);
  return cut_into_blocks(
      std::array{SymbolRows{symbol, {rows.begin, border}}, SymbolRows{symbol, {border, rows.end}}},
      rows_in_a_block(data));
}

bool Deployment::signal_begins(int symbol, std::int64_t row) const {
  const std::int64_t before = row - data.symbols()[symbol].rows.begin;
  return before == 0 || before == data.warmup();
}

void Deployment::read_up_to(int symbol, std::int64_t row, OrderGenerator& generator) const {
  const Range rows{std::max(row - generator.reach(), data.symbols()[symbol].rows.begin), row};
  for (const RowBlock& block : blocks_of(symbol, rows))
    generator.read({block, data.features(block.rows)}, signal_begins(symbol, block.rows.begin),
                   threads);
}

}  // namespace lockstep
