#include "lockstep/market/labels.hpp"

#include <numeric>

#include "lockstep/data/timeline.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {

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
      const bool is_out = !eligible.empty() && eligible[row] == std::byte{0};
      labels[part.position + row] = is_out ? NAN : prices[row + horizon] / prices[row] - 1;
    }
    times[i] = data.aligned_times(part);
  });
  const Timeline timeline(times);
  parallel_blocks(threads, timeline.size(), [&](int, Range places) {
    std::vector<double> returns;
    for (std::int64_t place = places.begin; place < places.end; ++place) {
      returns.clear();
      for (const Timeline::Row row : timeline.at(place)) {
        if (!std::isnan(labels[row.position])) returns.push_back(labels[row.position]);
      }
      const auto count = static_cast<double>(returns.size());
      const double mean = std::accumulate(returns.begin(), returns.end(), 0.0) / count;
      if (relative == Relative::kRank) returns = average_ranks(returns);
      for (auto next = returns.begin(); const Timeline::Row row : timeline.at(place)) {
        if (std::isnan(labels[row.position])) continue;
        labels[row.position] = relative == Relative::kRank ? (*next - 0.5) / count - 0.5
                                                           : (*next - mean) * kBasisPoints;
        ++next;
      }
    }
  });
  return labels;
}

}  // namespace lockstep
