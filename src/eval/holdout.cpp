#include "lockstep/eval/holdout.hpp"

#include <algorithm>

#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// The fewest legs worth a thread: with fewer rows, a matrix product spends its time on fetching
/// the weights.
constexpr std::int64_t kLeastLegsForAThread = 4;

}  // namespace

ValidationScore score_of(const Measures& measures) {
  const auto bars = static_cast<double>(measures.bars);
  return {measures.log_return,
          {{"reward", measures.log_return / bars},
           {"log_return", measures.log_return},
           {"sharpe", measures.sharpe},
           {"max_drawdown", measures.max_drawdown},
           {"trades_per_step", static_cast<double>(measures.trades) / bars}}};
}

Holdout::Holdout(const World& world, MarketData market_data, int stretch, int threads)
    : world_(world), market_data_(std::move(market_data)) {
  std::vector<SymbolRows> deciding = market_data_.parts;
  for (SymbolRows& part : deciding) --part.rows.end;
  const std::vector<RowBlock> all = cut_into_blocks(deciding, stretch > 0 ? stretch : kMaxRows);
  const Range own = shard(std::ssize(all), world.size(), world.rank());
  tapes_.resize(own.size());
  parallel_items(threads, own.size(), [&](std::int64_t i) {
    const RowBlock& block = all[own.begin + i];
    tapes_[i] = read_tape(market_data_.data, {block.symbol, {block.rows.begin, block.rows.end + 1}},
                          market_data_.settings);
  });
  for (const Tape& tape : tapes_) starts_.push_back(starts_.back() + tape.size() - 1);
  if (world.is_root() && market_data_.parts.size() > 1) align_symbols();
}

void Holdout::align_symbols() {
  const SharedArray<std::int64_t> all = market_data_.result_times();
  times_ = static_cast<std::int32_t>(all.size());
  for (const SymbolRows& part : market_data_.parts) {
    auto next = all.begin();
    for (const std::int64_t time : market_data_.times(part, {part.rows.begin + 1, part.rows.end})) {
      next = std::find(next, all.end(), time);
      places_.push_back(static_cast<std::int32_t>(next - all.begin()));
    }
  }
}

Holdout::Results Holdout::trade(const Strategy& strategy, int threads) const {
  Results results(starts_.back());
  const auto busy = static_cast<int>(
      std::min<std::int64_t>(threads, divide_up(std::ssize(tapes_), kLeastLegsForAThread)));
  parallel_blocks(busy, std::ssize(tapes_), [&](int, Range own) {
    std::vector<Leg> legs;
    for (std::int64_t i = own.begin; i < own.end; ++i) {
      legs.push_back(
          {{market_data_.terms, tapes_[i].size() - 1}, &tapes_[i], nullptr, &results[starts_[i]]});
      if (legs.size() < kLegsSideBySide && i + 1 < own.end) continue;
      strategy(legs);
      legs.clear();
    }
  });
  return results;
}

Measures Holdout::score(Results own) const {
  const Results results = world_.gather(std::move(own));
  RunningMeasures running;
  if (places_.empty()) {
    AccountSum sum(std::vector{1.0});
    for (const BarResult& bar : results) {
      sum.add(0, bar);
      running.add(sum.close());
    }
  } else {
    AccountSum sum(market_data_.is_funded, 1);
    std::vector<Range> left;  // What is left of each part's results.
    for (const SymbolRows& part : market_data_.parts) {
      const std::int64_t first = left.empty() ? 0 : left.back().end;
      left.push_back({first, first + part.rows.size() - 1});
    }
    std::vector<double> held(left.size());
    for (std::int32_t time_index = 0; time_index < times_; ++time_index) {
      for (std::size_t part = 0; part < left.size(); ++part) {
        const bool has_bar = !left[part].empty() && places_[left[part].begin] == time_index;
        const BarResult bar =
            has_bar ? results[left[part].begin++] : BarResult{.exposure = held[part]};
        held[part] = left[part].empty() ? 0 : bar.exposure;
        // An account in debt does not start afresh with the next stretch.
        sum.add(part, sum.share(part) < 0 ? BarResult() : bar);
      }
      running.add(sum.close());
    }
  }
  std::vector measures{running.result(market_data_.window.bars_per_year)};
  world_.broadcast(measures);
  return measures[0];
}

}  // namespace lockstep
