#include "lockstep/eval/holdout.hpp"

#include <algorithm>

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/simulation.hpp"

namespace lockstep {
namespace {

/// With fewer rows a product spends its time on fetching the weights, so a thread more gains
/// little.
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

Holdout::Holdout(const World& world, Venue venue, int stretch, int threads)
    : world_(world), venue_(std::move(venue)) {
  const std::vector<RowBlock> all =
      cut_into_blocks(venue_.window.parts(1), stretch > 0 ? stretch : kMaxRows);
  const Range own = shard(std::ssize(all), world.size(), world.rank());
  tapes_.resize(own.size());
  parallel_items(threads, own.size(), [&](std::int64_t i) {
    const RowBlock& block = all[own.begin + i];
    tapes_[i] = read_tape(venue_.data, {block.symbol, {block.rows.begin, block.rows.end + 1}},
                          venue_.market);
  });
  for (const Tape& tape : tapes_) starts_.push_back(starts_.back() + tape.size() - 1);
  if (world.is_root() && venue_.parts.size() > 1) align_symbols();
}

void Holdout::align_symbols() {
  const SharedArray<std::int64_t> all = result_times(venue_);
  times_ = all.size();
  for (const SymbolRows& part : venue_.parts) {
    auto next = all.begin();
    for (const std::int64_t time : venue_.times(part, {part.rows.begin + 1, part.rows.end})) {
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
          {{venue_.terms, tapes_[i].size() - 1}, &tapes_[i], 0, nullptr, &results[starts_[i]]});
      if (legs.size() < kLegsSideBySide && i + 1 < own.end) continue;
      strategy(legs, 1);
      legs.clear();
    }
  });
  return results;
}

// A symbol has weight from its first bar to its last, and earns nothing at a time between them
// where it has no bar.
Measures Holdout::score(Results own) const {
  const Results results = world_.gather(std::move(own));
  RunningMeasures running;
  if (places_.empty()) {
    for (const BarResult& bar : results) running.add(bar);
  } else {
    std::vector<EqualWeights> whole(times_);
    for (std::size_t next = 0; const SymbolRows& part : venue_.parts) {
      const std::size_t end = next + part.rows.size() - 1;
      for (std::int32_t place = places_[next]; next < end; ++place) {
        const bool has_bar = places_[next] == place;
        whole[place].add(has_bar ? results[next++]
                                 : BarResult{.exposure = results[next - 1].exposure});
      }
    }
    for (const EqualWeights& bar : whole) running.add(bar.result());
  }
  std::vector measures{running.result(venue_.window.bars_per_year)};
  world_.broadcast(measures);
  return measures[0];
}

}  // namespace lockstep
