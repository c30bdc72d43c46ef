#include "lockstep/eval/holdout.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "lockstep/core/hash.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// Thresholds are this many even steps from 0 to twice the typical signal.
constexpr int kThresholdSteps = 40;

/// Without /time, the symbols' windows are aligned at their ends.
std::vector<std::int64_t> result_times(const Dataset& data, Range rows, Range period) {
  if (data.has_time()) return data.times({rows.begin + 1, rows.end});
  std::vector<std::int64_t> counts(rows.size() - 1);
  std::iota(counts.begin(), counts.end(), period.end - std::ssize(counts));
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
    std::ranges::copy(own_times_.emplace_back(result_times(data, source.rows, window.period)),
                      std::back_inserter(times_));
  }
  times_ = backend.world.gather(std::move(times_));
}

Holdout::Results Holdout::trade(const Strategy& strategy, const Rules<double>& rules,
                                double ruin) const {
  std::vector<Results> by_tape(tapes_.size());
  parallel_blocks(backend_.device->threads(), std::ssize(tapes_), [&](int, Range part) {
    for (std::int64_t i = part.begin; i < part.end; ++i) {
      by_tape[i] =
          backtest(tapes_[i].moves, rules, episode_length_, strategy(tapes_[i]), nullptr, ruin);
    }
  });
  if (by_tape.size() == 1) return std::move(by_tape[0]);
  Results results;
  for (const Results& part : by_tape) results.insert(results.end(), part.begin(), part.end());
  return results;
}

Holdout::Results Holdout::hold() const {
  Rules<double> rules = rules_;
  rules.barrier_exits = false;
  rules.min_trade = 0;
  // A holder sits out any fall.
  return trade([](const Tape&) { return buy_and_hold(); }, rules, 0);
}

std::vector<Track> Holdout::gather(Results own) const {
  const Results results = backend_.world.gather(std::move(own));
  std::vector<Track> tracks;
  if (!backend_.world.is_root()) return tracks;
  std::int64_t begin = 0;
  for (const SymbolRows& source : window_.parts()) {
    const std::int64_t end = begin + source.rows.size() - 1;
    tracks.push_back({{times_.begin() + begin, times_.begin() + end},
                      {results.begin() + begin, results.begin() + end}});
    begin = end;
  }
  return tracks;
}

Measures Holdout::score(Results own) const {
  std::vector<Measures> measures;
  // The root has a lone symbol already.
  if (window_.parts().size() > 1) own = combine(gather(std::move(own))).results;
  if (backend_.world.is_root()) measures.push_back(measure(own, window_.bars_per_year));
  backend_.world.broadcast(measures);
  return measures[0];
}

BestThreshold Holdout::choose_threshold(const Signal& signal, int neighbours) const {
  std::map<int, std::vector<double>> signals;
  std::vector<double> typical{0};
  for (const Tape& tape : tapes_) {
    const auto& values = signals[tape.source.symbol] = signal(tape);
    const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    typical[0] = std::max(typical[0], std::sqrt(squares / static_cast<double>(values.size())));
  }
  backend_.world.maximum(typical);
  std::vector<BestThreshold> tried;
  for (int step = 0; step <= kThresholdSteps; ++step) {
    const double threshold = 2 * typical[0] * step / kThresholdSteps;
    tried.push_back({threshold, score(trade([&](const Tape& tape) {
                       return follow_signal(signals.at(tape.source.symbol), threshold);
                     }))});
  }
  std::vector<double> merits(tried.size());
  for (int step = 0; step <= kThresholdSteps; ++step) {
    double weights = 0;
    for (int other = std::max(step - neighbours, 0);
         other <= std::min(step + neighbours, kThresholdSteps); ++other) {
      const int weight = neighbours + 1 - std::abs(other - step);
      merits[step] += weight * tried[other].measures.log_return;
      weights += weight;
    }
    merits[step] /= weights;
  }
  return tried[std::ranges::max_element(merits) - merits.begin()];
}

Strategy Holdout::reference(const Dataset& data) const {
  const Signal truth = [&data](const Tape& tape) {
    return data.expected_returns(tape.source.rows);
  };
  return [truth, threshold = choose_threshold(truth, 0).threshold](const Tape& tape) {
    return follow_signal(truth(tape), threshold);
  };
}

std::uint64_t Holdout::digest() const {
  std::uint64_t sum = hash_bytes(std::as_bytes(std::span(times_)), 0);
  if (!backend_.world.is_root()) sum = 0;
  for (const Tape& tape : tapes_) sum += tape.digest(tape.size());
  return backend_.world.sum(sum);
}

}  // namespace lockstep
