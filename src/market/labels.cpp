#include "lockstep/market/labels.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <numeric>
#include "lockstep/data/timeline.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kLabelsAtOnce = 1 << 15;

/// Whether a market order to buy would fill in this bar, at least in part.
bool can_buy(const Rules<double>& rules, const Move<double>& move) {
  return move.capacity > 0 && tradable(rules, move, 1.0, move.quote(rules.fill), 0.0, 0.0) > 0;
}

/// The part's rows and so many after them, as far as the symbol has any.
SymbolRows with_rows_after(const Dataset& data, const SymbolRows& part, std::int64_t count) {
  return {part.symbol,
          {part.rows.begin, std::min(part.rows.end + count, data.symbols()[part.symbol].rows.end)}};
}

void write_barrier_outcomes(const Dataset& data, const SymbolRows& part,
                            const MarketSettings& market, std::span<double> labels) {
  const Rules<double> rules = make_rules<double>(market, data);
  const FillTime fill = rules.fill;
  std::vector<Move<double>> moves =
      read_moves(data, with_rows_after(data, part, market.holding_limit + 1), market);
  moves.pop_back();
  for (std::size_t row = 0; row < labels.size(); ++row) {
    labels[row] = NAN;
    if (row >= moves.size() || !can_buy(rules, moves[row])) continue;
    const std::size_t bars =
        market.holding_limit + (fill == FillTime::kClose || moves[row].is_too_early ? 1 : 0);
    std::span ahead = std::span(moves).subspan(row, std::min(bars, moves.size() - row));
    const auto end =
        std::ranges::find_if(ahead, [](const Move<double>& move) { return move.delists; });
    if (end != ahead.end()) ahead = {ahead.begin(), end + 1};
    if (ahead.size() == bars || ahead.back().delists)
      labels[row] = barrier_outcome(ahead, fill, market.delisting_loss);
  }
}

void write_own_labels(const Dataset& data, const SymbolRows& part, const MarketSettings& market,
                      const LabelSettings& label, std::span<double> labels) {
  if (label.is_stored()) {
    std::ranges::copy(data.labels(part.rows), labels.begin());
  } else if (label.kind == "barrier") {
    write_barrier_outcomes(data, part, market, labels);
  } else {
    const FillReturns returns(data, part, market, label.horizon);
    for (std::size_t row = 0; row < labels.size(); ++row)
      labels[row] = kBasisPoints * returns.over(row, label.horizon);
  }
  for (std::size_t row = 0; const std::byte is_in : data.eligible(part.rows)) {
    if (is_in == std::byte{0}) labels[row] = NAN;
    ++row;
  }
}

/// The windows of a walk forward overlap, so where the data set remembers, a symbol is labelled
/// once.
std::vector<double> own_labels(const Dataset& data, const SymbolRows& part,
                               const MarketSettings& market, const LabelSettings& label) {
  const auto of = [&](const SymbolRows& some) {
    std::vector<double> labels(some.rows.size());
    write_own_labels(data, some, market, label, labels);
    return labels;
  };
  if (!data.remembers() || label.is_stored() || label.kind == "barrier") return of(part);
  const Range whole = data.symbols()[part.symbol].rows;
  const auto all = data.remembered(fmt::format("returns {} {}", part.symbol, label.horizon),
                                   [&] { return of({part.symbol, whole}); });
  return {all->begin() + (part.rows.begin - whole.begin),
          all->begin() + (part.rows.end - whole.begin)};
}

/// Replaces each return with its rank among those of its time, or with its excess over their mean.
void compare_by_time(const Dataset& data, std::span<const SymbolRows> parts, bool ranks,
                     std::span<double> labels, int threads) {
  std::vector<SharedArray<std::int64_t>> times(parts.size());
  parallel_items(threads, std::ssize(parts),
                 [&](std::int64_t i) { times[i] = data.aligned_times(parts[i]); });
  const Timeline timeline(times);
  parallel_blocks(threads, timeline.size(), [&](int, Range own) {
    std::vector<double> returns;
    for (std::int64_t time_index = own.begin; time_index < own.end; ++time_index) {
      returns.clear();
      for (const Timeline::Entry entry : timeline.at(time_index)) {
        if (!std::isnan(labels[entry.row])) returns.push_back(labels[entry.row]);
      }
      const auto count = static_cast<double>(returns.size());
      const double mean = std::accumulate(returns.begin(), returns.end(), 0.0) / count;
      if (ranks) returns = average_ranks(returns);
      for (auto next = returns.begin(); const Timeline::Entry entry : timeline.at(time_index)) {
        if (std::isnan(labels[entry.row])) continue;
        labels[entry.row] = ranks ? (*next - 0.5) / count - 0.5 : *next - mean;
        ++next;
      }
    }
  });
}

}  // namespace

FillReturns::FillReturns(const Dataset& data, const SymbolRows& part, const MarketSettings& market,
                         int most_bars) {
  const Range all = with_rows_after(data, part, most_bars + 1).rows;
  const Rules<double> rules = make_rules<double>(market, data);
  entries_.reserve(all.size());
  for (std::int64_t first = all.begin; first + 1 < all.end; first += kLabelsAtOnce) {
    const Range rows{first, std::min(first + kLabelsAtOnce + 1, all.end)};
    const std::vector<Bar> bars = data.bars(rows);
    const std::vector<Move<double>> moves = read_moves(data, {part.symbol, rows}, market);
    for (std::size_t i = 0; i + 1 < bars.size(); ++i) {
      const bool is_at_next_close = rules.fill == FillTime::kClose || moves[i].is_too_early;
      const double usual = rules.fill == FillTime::kOpen ? bars[i + 1].open : bars[i].close;
      entries_.push_back({is_at_next_close ? bars[i + 1].close : usual, is_at_next_close,
                          can_buy(rules, moves[i])});
      if (data.prices() == Prices::kCloses) ratios_.push_back(moves[i].close);
      if (moves[i].delists)
        ends_.push_back({entries_.size(), bars[i + 1].close,
                         closing_quote(1, moves[i], market.delisting_loss)});
    }
  }
}

double FillReturns::over(std::size_t row, int bars) const {
  const std::size_t exit = row + bars;
  const auto end = std::ranges::upper_bound(ends_, row, {}, &End::row);
  const bool is_cut_short = end != ends_.end() && exit >= end->row;
  if (row >= entries_.size() || !entries_[row].can_fill ||
      (exit >= entries_.size() && !is_cut_short))
    return NAN;
  double growth = (is_cut_short ? end->close : entries_[exit].price) / entries_[row].price;
  if (!ratios_.empty()) {
    const auto close_of = [&](std::size_t i) {
      return ratios_.data() + i + (entries_[i].is_at_next_close ? 1 : 0);
    };
    growth =
        std::accumulate(close_of(row), is_cut_short ? ratios_.data() + end->row : close_of(exit),
                        1.0, std::multiplies());
  }
  return growth * (is_cut_short ? end->quote : 1) - 1;
}

int label_reach(const LabelSettings& label, const MarketSettings& market) {
  if (label.is_stored()) return label.stored_reach;
  return (label.kind == "barrier" ? market.holding_limit : label.horizon) + 1;
}

std::vector<SymbolRows> rows_to_label(const Dataset& data, const Window& window,
                                      const MarketSettings& market, const LabelSettings& label) {
  std::vector<SymbolRows> parts = window.parts();
  for (auto& [symbol, rows] : parts) {
    const bool ends_here = !label.is_stored() && rows.end == data.symbols()[symbol].rows.end &&
                           is_delisted(data, symbol, rows.end - 1);
    rows.end -= ends_here ? 1 : label_reach(label, market);
  }
  std::erase_if(parts, [](const SymbolRows& part) { return part.rows.empty(); });
  return parts;
}

std::vector<float> make_labels(const Dataset& data, std::span<const SymbolRows> parts,
                               const MarketSettings& market, const LabelSettings& label,
                               int threads) {
  const TraceRange range("make labels");
  std::vector<float> labels(count_rows(parts));
  // Only labels that are compared with each other are all kept in double precision.
  std::vector<double> compared(label.is_relative() ? labels.size() : 0);
  const std::vector<RowBlock> blocks = cut_into_blocks(parts, kLabelsAtOnce);
  parallel_items(threads, std::ssize(blocks), [&](std::int64_t i) {
    const std::vector<double> own = own_labels(data, blocks[i], market, label);
    if (compared.empty()) std::ranges::copy(own, &labels[blocks[i].position]);
    if (!compared.empty()) std::ranges::copy(own, &compared[blocks[i].position]);
  });
  if (!compared.empty()) compare_by_time(data, parts, label.kind == "rank", compared, threads);
  std::ranges::copy(compared, labels.begin());
  return labels;
}

double barrier_outcome(std::span<const Move<double>> ahead, FillTime fill, double delisting_loss) {
  const Move<double>& first = ahead.front();
  const double barrier = first.barrier;
  const bool is_at_next_close = fill == FillTime::kClose || first.is_too_early;
  // The close before each bar, over the price of the fill.
  double close = is_at_next_close ? 1 : 1 / first.quote(fill);
  for (const Move<double>& move : ahead.subspan(is_at_next_close ? 1 : 0)) {
    const double open = close * move.open;
    if (std::abs(open - 1) > barrier) return open > 1 ? 1 : -1;
    const bool up = close * move.high > 1 + barrier;
    const bool down = close * move.low < 1 - barrier;
    if (up || down) return (up ? 1 : 0) - (down ? 1 : 0);
    close *= move.close;
  }
  const double last = close * closing_quote(1, ahead.back(), delisting_loss);
  if (!ahead.back().delists || std::abs(last - 1) <= barrier) return 0;
  return last > 1 ? 1 : -1;
}

}  // namespace lockstep
