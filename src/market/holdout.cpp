#include "lockstep/market/holdout.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "lockstep/core/hash.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

constexpr int kThresholdSteps = 40;

/// Without /time, the symbols' windows are aligned at their starts.
std::vector<std::int64_t> result_times(const Dataset& data, Range rows) {
  if (data.has_time()) return data.times({rows.begin + 1, rows.end});
  std::vector<std::int64_t> counts(rows.size() - 1);
  std::iota(counts.begin(), counts.end(), 1);
  return counts;
}

}  // namespace

Holdout::Holdout(const Backend& backend, const Dataset& data, const Window& window,
                 const MarketSettings& market)
    : backend_(backend),
      window_(window),
      rules_(make_rules<double>(market, window.bars_per_year, data.prices() == Prices::kCloses)),
      episode_length_(market.episode_length) {
  const std::vector<SymbolRows> symbols = window.parts();
  const Range own = shard(std::ssize(symbols), backend.world.size(), backend.world.rank());
  for (const SymbolRows& source : std::span(symbols).subspan(own.begin, own.size())) {
    tapes_.push_back(read_tape(data, source, market));
    std::ranges::copy(result_times(data, source.rows), std::back_inserter(times_));
  }
  times_ = backend.world.gather(std::move(times_));
}

Measures Holdout::score(const Strategy& strategy) const { return score(strategy, rules_); }

Measures Holdout::score(const Strategy& strategy, const Rules<double>& rules) const {
  std::vector<std::vector<BarResult>> by_tape(tapes_.size());
  parallel_blocks(backend_.device->threads(), std::ssize(tapes_), [&](int, Range part) {
    for (std::int64_t i = part.begin; i < part.end; ++i) {
      by_tape[i] = backtest(tapes_[i].moves, rules, episode_length_, strategy(tapes_[i]));
    }
  });
  std::vector<BarResult> results;
  for (const auto& part : by_tape) results.insert(results.end(), part.begin(), part.end());
  results = backend_.world.gather(std::move(results));

  std::vector<Measures> measures;
  if (backend_.world.is_root()) {
    std::vector<Track> tracks;
    std::int64_t begin = 0;
    for (const SymbolRows& source : window_.parts()) {
      const std::int64_t end = begin + source.rows.size() - 1;
      tracks.push_back({{times_.begin() + begin, times_.begin() + end},
                        {results.begin() + begin, results.begin() + end}});
      begin = end;
    }
    measures.push_back(measure(combine(tracks).results, window_.bars_per_year));
  }
  backend_.world.broadcast(measures);
  return measures[0];
}

Measures Holdout::score_buy_and_hold() const {
  Rules<double> rules = rules_;
  rules.barrier_exits = false;
  rules.min_trade = 0;
  return score([](const Tape&) { return buy_and_hold(); }, rules);
}

std::optional<Measures> Holdout::score_reference(const Dataset& data) const {
  if (!data.has_expected_returns()) return std::nullopt;
  return choose_threshold([&](const Tape& tape) { return data.expected_returns(tape.source.rows); })
      .measures;
}

BestThreshold Holdout::choose_threshold(const Signal& signal) const {
  std::map<int, std::vector<double>> signals;
  std::vector<double> typical{0};
  for (const Tape& tape : tapes_) {
    const auto& values = signals[tape.source.symbol] = signal(tape);
    const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    typical[0] = std::max(typical[0], std::sqrt(squares / static_cast<double>(values.size())));
  }
  backend_.world.maximum(typical);
  BestThreshold best;
  for (int step = 0; step <= kThresholdSteps; ++step) {
    const double threshold = 2 * typical[0] * step / kThresholdSteps;
    const Measures measures = score(
        [&](const Tape& tape) { return follow_signal(signals.at(tape.source.symbol), threshold); });
    if (step == 0 || measures.log_return > best.measures.log_return) best = {threshold, measures};
  }
  return best;
}

std::uint64_t Holdout::digest() const {
  std::uint64_t sum = hash_bytes(std::as_bytes(std::span(times_)), 0);
  if (!backend_.world.is_root()) sum = 0;
  for (const Tape& tape : tapes_) sum += tape.digest(tape.size());
  return backend_.world.sum(sum);
}

}  // namespace lockstep
