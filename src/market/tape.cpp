#include "lockstep/market/tape.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"

namespace lockstep {
namespace {

/// A barrier nearer than this would close every position in flat bars; one further would be
/// below zero.
constexpr double kNearestBarrier = 1e-5;
constexpr double kFurthestBarrier = 0.99;

/// One move for each row but the last.
std::vector<Move<double>> read_prices(const Dataset& data, Range rows) {
  std::vector<Move<double>> moves(rows.size() - 1);
  if (data.prices() == Prices::kCloses) {
    std::ranges::transform(
        data.close_ratios({rows.begin, rows.end - 1}), moves.begin(), [](double close) {
          return Move<double>{1, std::max(1.0, close), std::min(1.0, close), close};
        });
    return moves;
  }
  const std::vector<Bar> bars = data.bars(rows);
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const Bar& next = bars[i + 1];
    const double close = bars[i].close;
    moves[i] = {next.open / close, next.high / close, next.low / close, next.close / close};
  }
  return moves;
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
    sum += hash_bytes(std::as_bytes(std::span(&moves[i], 1)),
                      hash_bytes(std::as_bytes(row), source.rows.begin + i));
  }
  return sum;
}

std::vector<Move<double>> read_moves(const Dataset& data, const SymbolRows& source,
                                     const MarketSettings& market) {
  if (data.prices() == Prices::kNone) {
    throw InputError(data.name() + ": trading needs /ohlcv or /targets, and there is neither");
  }
  const Range rows = source.rows;
  const std::int64_t earlier = rows.begin - data.symbols()[source.symbol].rows.begin;
  const std::int64_t history =
      market.barrier_volatility ? std::min<std::int64_t>(earlier, kBarrierWindow) : 0;
  std::vector<Move<double>> moves = read_prices(data, {rows.begin - history, rows.end});
  for (std::size_t i = history; i < moves.size(); ++i) {
    moves[i].barrier = barrier_after(std::span(moves).first(i), market);
  }
  moves.erase(moves.begin(), moves.begin() + history);
  moves.emplace_back();
  return moves;
}

Tape read_tape(const Dataset& data, const SymbolRows& source, const MarketSettings& market) {
  std::vector<Move<double>> moves = read_moves(data, source, market);
  return {source, data.features(source.rows), std::move(moves)};
}

std::int64_t rows_in_a_block(const Dataset& data) {
  return std::clamp((1 << 20) / data.feature_count(), 1, 1 << 14);
}

Tape read_tape_block(const Dataset& data, const RowBlock& block, const MarketSettings& market) {
  const Range rows{block.rows.begin, block.rows.end + (block.ends_part ? 0 : 1)};
  std::vector<Move<double>> moves = read_moves(data, {block.symbol, rows}, market);
  moves.resize(block.rows.size());
  return {block, data.features(block.rows), std::move(moves)};
}

}  // namespace lockstep
