#include "lockstep/market/labels.hpp"

#include <numeric>

#include "lockstep/data/timeline.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/market/tape.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kLabelsAtOnce = 1 << 15;

SharedArray<float> own_labels(const Dataset& data, const SymbolRows& part,
                              const MarketSettings& market, const LabelSettings& label) {
  if (label.is_stored()) return data.labels(part.rows);
  std::vector<float> labels(part.rows.size());
  const int reach = label_reach(label, market);
  const auto moves =
      read_moves(data, {part.symbol, {part.rows.begin, part.rows.end + reach}}, market);
  const auto value = label.kind == "barrier" ? barrier_outcome : forward_return;
  for (std::size_t row = 0; row < labels.size(); ++row)
    labels[row] = static_cast<float>(value(std::span(moves).subspan(row, reach)));
  return labels;
}

}  // namespace

int label_reach(const LabelSettings& label, const MarketSettings& market) {
  if (label.is_stored()) return label.stored_reach;
  if (label.kind == "barrier") return market.holding_limit;
  return label.horizon + (label.is_relative() ? 1 : 0);
}

std::vector<float> make_labels(const Dataset& data, std::span<const SymbolRows> parts,
                               const MarketSettings& market, const LabelSettings& label,
                               int threads) {
  if (label.is_relative()) {
    const Relative relative = label.kind == "rank" ? Relative::kRank : Relative::kExcess;
    const std::vector<double> all = compare_returns(data, parts, label.horizon, relative, threads);
    return {all.begin(), all.end()};
  }
  std::vector<float> labels(count_rows(parts));
  const std::vector<RowBlock> blocks = cut_into_blocks(parts, kLabelsAtOnce);
  parallel_items(threads, std::ssize(blocks), [&](std::int64_t i) {
    std::ranges::copy(own_labels(data, blocks[i], market, label), &labels[blocks[i].position]);
    for (std::int64_t at = blocks[i].position;
         const std::byte is_in : data.eligible(blocks[i].rows)) {
      if (is_in == std::byte{0}) labels[at] = NAN;
      ++at;
    }
  });
  return labels;
}

double forward_return(std::span<const Move<double>> ahead) {
  double price = 1;
  for (const Move<double>& move : ahead) price *= move.close;
  return (price - 1) * kBasisPoints;
}

double barrier_outcome(std::span<const Move<double>> ahead) {
  const double barrier = ahead.front().barrier;
  double close = 1;
  for (const Move<double>& move : ahead) {
    const double open = close * move.open;
    if (std::abs(open - 1) > barrier) return open > 1 ? 1 : -1;
    const bool up = close * move.high > 1 + barrier;
    const bool down = close * move.low < 1 - barrier;
    if (up || down) return (up ? 1 : 0) - (down ? 1 : 0);
    close *= move.close;
  }
  return 0;
}

std::vector<double> entry_prices(const Dataset& data, const SymbolRows& part) {
  const bool closes_only = data.prices() == Prices::kCloses;
  const std::int64_t shift = closes_only ? 0 : 1;
  const std::vector<Bar> bars =
      data.bars({part.rows.begin + shift,
                 std::min(part.rows.end + shift, data.symbols()[part.symbol].rows.end)});
  std::vector<double> prices(bars.size());
  std::ranges::transform(bars, prices.begin(), &Bar::open);
  return prices;
}

std::vector<double> compare_returns(const Dataset& data, std::span<const SymbolRows> parts,
                                    int horizon, Relative relative, int threads) {
  std::vector<double> labels(count_rows(parts));
  std::vector<SharedArray<std::int64_t>> times(parts.size());
  const std::vector<RowBlock> wholes = cut_into_blocks(parts, kMaxRows);
  parallel_items(threads, std::ssize(wholes), [&](std::int64_t i) {
    const RowBlock& part = wholes[i];
    const std::vector<double> prices =
        entry_prices(data, {part.symbol, {part.rows.begin, part.rows.end + horizon}});
    const SharedArray<std::byte> eligible = data.eligible(part.rows);
    for (std::int64_t row = 0; row < part.rows.size(); ++row) {
      const bool is_outside = !eligible.empty() && eligible[row] == std::byte{0};
      labels[part.position + row] = is_outside ? NAN : prices[row + horizon] / prices[row] - 1;
    }
    times[i] = data.aligned_times(part);
  });
  const Timeline timeline(times);
  parallel_blocks(threads, timeline.size(), [&](int, Range places) {
    std::vector<double> returns;
    for (std::int64_t time_index = places.begin; time_index < places.end; ++time_index) {
      returns.clear();
      for (const Timeline::Entry entry : timeline.at(time_index)) {
        if (!std::isnan(labels[entry.row])) returns.push_back(labels[entry.row]);
      }
      const auto count = static_cast<double>(returns.size());
      const double mean = std::accumulate(returns.begin(), returns.end(), 0.0) / count;
      if (relative == Relative::kRank) returns = average_ranks(returns);
      for (auto next = returns.begin(); const Timeline::Entry entry : timeline.at(time_index)) {
        if (std::isnan(labels[entry.row])) continue;
        labels[entry.row] = relative == Relative::kRank ? (*next - 0.5) / count - 0.5
                                                        : (*next - mean) * kBasisPoints;
        ++next;
      }
    }
  });
  return labels;
}

}  // namespace lockstep
