#include "lockstep/market/tape.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

/// A barrier nearer than this would close every position in flat bars; one further would be
/// below zero.
constexpr double kNearestBarrier = 1e-5;
constexpr double kFurthestBarrier = 0.99;
/// A bar with no range is locked at a price limit if it lies this far from the close before.
constexpr double kLeastLockedMove = 0.04 - 1e-12;
/// A market that pauses opens further from its close than this share of a bar's whole move.
constexpr double kLeastGapShare = 0.1;

/// Sets the prices of the moves from each of `bars` but the last.
void set_prices(const Dataset& data, Range rows, std::span<const Bar> bars,
                std::span<Move<double>> moves) {
  const bool closes_only = data.prices() == Prices::kCloses;
  const std::vector<double> ratios =
      closes_only ? data.close_ratios({rows.begin, rows.end - 1}) : std::vector<double>();
  for (std::size_t i = 0; i + 1 < bars.size(); ++i) {
    const Bar& next = bars[i + 1];
    const double close = bars[i].close;
    Move<double>& move = moves[i];
    move.open = closes_only ? 1 : next.open / close;
    move.close = closes_only ? ratios[i] : next.close / close;
    move.high = closes_only ? std::max(1.0, move.close) : next.high / close;
    move.low = closes_only ? std::min(1.0, move.close) : next.low / close;
  }
}

/// The bars between the one that decides an order and the one whose volume and spread it meets.
std::size_t bars_to_fill(const Dataset& data, const MarketSettings& market) {
  return market.fill_in(data) == FillTime::kDecidingClose ? 0 : 1;
}

/// With closes alone, a bar's range is its change from the one before.
bool has_range(const Dataset& data, std::span<const Bar> bars, std::size_t index) {
  if (data.prices() != Prices::kCloses) return bars[index].high > bars[index].low;
  return index == 0 || bars[index].close != bars[index - 1].close;
}

void set_capacities(const Dataset& data, const SymbolRows& source, const MarketSettings& market,
                    std::span<const Bar> bars, std::span<Move<double>> moves) {
  const SharedArray<double> adjustments = market.capital && !data.has_adjusted_volumes()
                                              ? data.adjustments(source.rows)
                                              : SharedArray<double>();
  const std::size_t delay = bars_to_fill(data, market);
  std::optional<std::int64_t> first_volume;
  for (std::size_t i = 0; i + 1 < bars.size(); ++i) {
    const std::size_t filling = i + delay;
    const Bar& bar = bars[filling];
    if (bar.volume > 0) {
      if (!market.capital) continue;
      const double shares = bar.volume / (adjustments.empty() ? 1 : adjustments[filling]);
      moves[i].capacity = market.max_participation * shares * bars[i].close / *market.capital;
      continue;
    }
    if (has_range(data, bars, filling) && !market.capital) continue;
    if (!first_volume) first_volume = data.first_volume(source.symbol);
    if (*first_volume < source.rows.begin + static_cast<std::int64_t>(filling))
      moves[i].capacity = 0;
  }
}

void set_locks(const Dataset& data, const SymbolRows& source, const MarketSettings& market,
               std::span<const Bar> bars, std::span<Move<double>> moves) {
  const double limit = market.move_at_limit();
  for (std::size_t i = 0; i + 1 < bars.size(); ++i) {
    const double change = moves[i].close - 1;
    const int side = change > 0 ? 1 : -1;
    const bool is_locked =
        std::abs(change) >= kLeastLockedMove && bars[i + 1].high == bars[i + 1].low &&
        std::cmp_less_equal(data.first_range(source.symbol), source.rows.begin + i);
    if (is_locked) moves[i].lock = side;
    if (is_locked || std::abs(change) >= limit) moves[i + 1].deciding_lock = side;
  }
}

/// A daily bar always begins a date, and so does any bar where there are no times.
void mark_dates(const Dataset& data, Range rows, std::span<Move<double>> moves) {
  if (data.calendar().is_daily()) return;
  const SharedArray<std::int64_t> times = data.times(rows);
  const SharedArray<double> offsets = data.utc_offsets(rows);
  const auto date = [&](std::size_t i) {
    return day_of(times[i] + (offsets.empty() ? 0 : std::llround(offsets[i]) * kSecond));
  };
  for (std::size_t i = 0; i + 1 < times.size(); ++i) moves[i].begins_date = date(i + 1) != date(i);
}

/// Turns the yearly rates that the moves have into those of their bars.
void set_costs(const Dataset& data, Range rows, const MarketSettings& market,
               std::span<Move<double>> moves) {
  const SharedArray<std::int64_t> times = data.times(rows);
  const SharedArray<double> spreads = data.spreads(rows);
  const SharedArray<double> funding = data.funding(rows);
  const FillTime fill = market.fill_in(data);
  const std::size_t delay = bars_to_fill(data, market);

  const auto length = static_cast<double>(data.calendar().bar_length());
  const double untimed = market.bars_per_year ? kYear / *market.bars_per_year : 0;
  for (std::size_t i = 0; i + 1 < moves.size(); ++i) {
    Costs<double>& costs = moves[i].costs;
    const double elapsed = times.empty() ? untimed : static_cast<double>(times[i + 1] - times[i]);
    costs.borrow *= elapsed / kYear;
    costs.margin *= elapsed / kYear;
    moves[i].interest = times.empty() ? market.interest(0, std::llround(untimed))
                                      : market.interest(times[i], times[i + 1]);
    if (!funding.empty()) costs.funding = funding[i + 1] * elapsed / kYear;
    moves[i].paused = paused_share(fill, elapsed, times.empty() ? elapsed : length);
    if (const std::size_t filling = i + delay; !spreads.empty() && !std::isnan(spreads[filling]))
      costs.spread = spreads[filling];
  }
  moves.back().costs.borrow = moves.back().costs.margin = 0;
  if (!spreads.empty() && !std::isnan(spreads.back())) moves.back().costs.spread = spreads.back();
}

/// A symbol that closes before others of its date cannot be traded at that close, nor at its next
/// open where its opens follow on from its closes with no pause.
void mark_early_fills(const Dataset& data, const SymbolRows& source, FillTime fill,
                      std::span<Move<double>> moves) {
  const SharedArray<std::int64_t> own = data.times(source.rows);
  const SharedArray<std::int64_t> latest = data.aligned_times(source);
  for (std::size_t i = 0; i + 1 < moves.size(); ++i) {
    if (own[i] >= latest[i]) continue;
    double gaps = 0;
    double changes = 0;
    for (const Move<double>& move : moves.first(i).last(std::min<std::size_t>(i, kBarrierWindow))) {
      gaps += std::abs(move.open - 1);
      changes += std::abs(move.close - 1);
    }
    moves[i].is_too_early = fill == FillTime::kDecidingClose || gaps <= kLeastGapShare * changes;
  }
}

/// The step from a delisting to a new listing under the same name is no bar that anyone could
/// trade.
void mark_delistings(const Dataset& data, const SymbolRows& source, std::span<Move<double>> moves) {
  if (moves.size() > 1)
    moves.end()[-2].delists = is_delisted(data, source.symbol, source.rows.end - 1);
  for (const auto& [row, final_return] : data.delistings(source.rows)) {
    const std::int64_t last = row - source.rows.begin;
    if (last > 0) {
      moves[last - 1].delists = true;
      moves[last - 1].has_delisting_return = !std::isnan(final_return);
      moves[last - 1].delisting_return = final_return;
    }
    if (last + 1 == std::ssize(moves)) continue;
    moves[last] = {.costs = moves[last].costs,
                   .capacity = 0,
                   .interest = moves[last].interest,
                   .is_eligible = false};
    moves[last + 1].deciding_lock = 0;
  }
}

bool has_own_terms(const Dataset& data, const MarketSettings& market) {
  return data.has_universe() || data.has_spreads() || data.has_funding() ||
         !market.tables->costs.empty() || market.capital;
}

double barrier_after(std::span<const Move<double>> past, const MarketSettings& market) {
  if (!market.barrier_volatility || past.empty()) return market.barrier;
  past = past.last(std::min<std::size_t>(past.size(), kBarrierWindow));
  double squares = 0;
  for (const Move<double>& move : past) squares += (move.close - 1) * (move.close - 1);
  const double volatility = std::sqrt(squares / static_cast<double>(past.size()));
  return std::clamp(*market.barrier_volatility * volatility, kNearestBarrier, kFurthestBarrier);
}

}  // namespace

std::uint64_t Tape::digest(std::int64_t count) const {
  std::uint64_t sum = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto row = features_at(i);
    const Move<double>& move = moves[i];
    const std::array prices{move.open, move.high, move.low, move.close, move.barrier};
    std::uint64_t hash = hash_bytes(std::as_bytes(std::span(prices)),
                                    hash_bytes(std::as_bytes(row), source.rows.begin + i));
    if (has_own_terms) {
      const std::array limits{move.capacity, move.can_short ? 1.0 : 0, move.is_eligible ? 1.0 : 0};
      const Costs<double>& own = move.costs;
      const std::array costs{own.taker_fee, own.maker_fee, own.spread, own.borrow, own.funding};
      hash = hash_bytes(std::as_bytes(std::span(costs)),
                        hash_bytes(std::as_bytes(std::span(limits)), hash));
    }
    // Stored runs that have none of these three terms hold digests without them.
    if (const std::array terms{move.costs.sell_fee, move.interest, move.is_margined ? 1.0 : 0};
        terms != std::array<double, 3>{})
      hash = hash_bytes(std::as_bytes(std::span(terms)), hash);
    if (move.has_delisting_return)
      hash = hash_bytes(std::as_bytes(std::span(&move.delisting_return, 1)), hash);
    sum += hash;
  }
  return sum;
}

bool is_delisted(const Dataset& data, int symbol, std::int64_t row) {
  return !data.delistings({row, row + 1}).empty() ||
         (row + 1 == data.symbols()[symbol].rows.end && data.has_time() &&
          data.aligned_times({symbol, {row, row + 1}})[0] < data.calendar().last_time());
}

bool is_empty_bar(const Dataset& data, int symbol, std::int64_t row) {
  return data.first_volume(symbol) < row && data.volume(row) <= 0 &&
         !has_range(data, data.bars({row - 1, row + 1}), 1);
}

double paused_share(FillTime fill, double elapsed, double bar_length) {
  if (fill == FillTime::kClose) return 1;
  return fill == FillTime::kOpen && elapsed > bar_length ? 1 - bar_length / elapsed : 0;
}

Move<double> flat_move(const std::string& symbol, const MarketSettings& market) {
  const auto listed = market.tables->costs.find(symbol);
  static const SymbolCosts unlisted;
  const SymbolCosts& own = listed != market.tables->costs.end() ? listed->second : unlisted;
  const double fee = own.fee.value_or(market.fee);
  const bool is_margined = own.margined.value_or(market.margined);
  return {.costs = {.taker_fee = fee,
                    .maker_fee = own.maker_fee.value_or(market.maker_fee.value_or(fee)),
                    .spread = own.spread.value_or(market.spread),
                    .borrow = is_margined ? 0 : own.borrow_rate.value_or(market.borrow_rate),
                    .sell_fee = own.sell_fee.value_or(market.sell_fee),
                    .margin = market.margin_rate},
          .can_short = own.shortable && !market.long_only,
          .is_margined = is_margined};
}

std::vector<Move<double>> read_moves(const Dataset& data, const SymbolRows& source,
                                     const MarketSettings& market) {
  if (data.prices() == Prices::kNone) {
    throw InputError(data.name() + ": trading needs /ohlcv or /targets, and there is neither");
  }
  const auto& [name, all] = data.symbols()[source.symbol];
  const bool is_staggered = market.portfolio.kind().clock == Clock::kShared && data.has_time() &&
                            data.calendar().is_staggered();
  const std::int64_t history =
      std::min<std::int64_t>(source.rows.begin - all.begin,
                             market.barrier_volatility || is_staggered ? kBarrierWindow : 1);
  const Range rows{source.rows.begin - history, source.rows.end};
  const std::vector<Bar> bars = data.bars(rows);
  std::vector<Move<double>> moves(rows.size(), flat_move(name, market));
  set_prices(data, rows, bars, moves);
  set_capacities(data, {source.symbol, rows}, market, bars, moves);
  set_locks(data, {source.symbol, rows}, market, bars, moves);
  set_costs(data, rows, market, moves);
  if (market.no_same_day_sale) mark_dates(data, rows, moves);
  if (is_staggered) mark_early_fills(data, {source.symbol, rows}, market.fill_in(data), moves);
  for (std::size_t i = 0; const std::byte is_eligible : data.eligible(rows))
    moves[i++].is_eligible = is_eligible != std::byte{0};
  mark_delistings(data, {source.symbol, rows}, moves);
  for (std::size_t i = history; i + 1 < moves.size(); ++i)
    moves[i].barrier = barrier_after(std::span(moves).first(i), market);
  moves.erase(moves.begin(), moves.begin() + history);
  return moves;
}

Tape read_tape(const Dataset& data, const SymbolRows& source, const MarketSettings& market) {
  std::vector<Move<double>> moves = read_moves(data, source, market);
  return {source, data.features(source.rows), std::move(moves), has_own_terms(data, market)};
}

std::int64_t rows_in_a_block(const Dataset& data) {
  return std::clamp((1 << 20) / data.feature_count(), 1, 1 << 14);
}

Tape read_tape_block(const Dataset& data, const RowBlock& block, const MarketSettings& market) {
  const Range rows{block.rows.begin, block.rows.end + (block.ends_part ? 0 : 1)};
  std::vector<Move<double>> moves = read_moves(data, {block.symbol, rows}, market);
  moves.resize(block.rows.size());
  return {block, data.features(block.rows), std::move(moves), has_own_terms(data, market)};
}

Move<float> narrowed(const Move<double>& move, double accounts) {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  const Costs<double>& costs = move.costs;
  return {
      narrow(move.open),
      narrow(move.high),
      narrow(move.low),
      narrow(move.close),
      narrow(move.barrier),
      {narrow(costs.taker_fee), narrow(costs.maker_fee), narrow(costs.spread), narrow(costs.borrow),
       narrow(costs.funding), narrow(costs.sell_fee), narrow(costs.margin)},
      narrow(move.paused),
      narrow(move.capacity * accounts),
      narrow(move.interest),
      move.can_short,
      move.is_eligible,
      move.delists,
      false,
      move.is_too_early,
      move.is_margined,
      move.begins_date,
      move.lock,
      move.deciding_lock};
}

}  // namespace lockstep
