#include "lockstep/market/measures.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

namespace lockstep {
namespace {

/// An account that lost everything still gets a finite log return, and so a place in a ranking.
constexpr double kLeastGrowth = std::numeric_limits<double>::min();

double sharpe_ratio(std::span<const BarResult> results, double bars_per_year) {
  const auto count = static_cast<double>(results.size());
  double mean = 0;
  for (const BarResult& bar : results) mean += (bar.growth - 1) / count;
  double squares = 0;
  for (const BarResult& bar : results) squares += std::pow(bar.growth - 1 - mean, 2);
  return squares > 0 ? mean * std::sqrt(bars_per_year * (count - 1) / squares) : 0;
}

}  // namespace

Track combine(std::span<const Track> tracks) {
  if (tracks.size() == 1) return tracks[0];
  Track whole;
  for (const Track& track : tracks) {
    std::vector<std::int64_t> merged;
    std::ranges::set_union(whole.times, track.times, std::back_inserter(merged));
    whole.times = std::move(merged);
  }
  whole.results.assign(whole.times.size(), {.growth = 0});
  std::vector<int> live(whole.times.size());
  for (const Track& track : tracks) {
    std::size_t at = std::ranges::lower_bound(whole.times, track.times[0]) - whole.times.begin();
    for (std::size_t own = 0; own < track.times.size(); ++at) {
      const bool has_bar = track.times[own] == whole.times[at];
      const BarResult bar =
          has_bar ? track.results[own++] : BarResult{.exposure = track.results[own - 1].exposure};
      BarResult& sum = whole.results[at];
      sum = {sum.growth + bar.growth, sum.costs + bar.costs, sum.exposure + bar.exposure,
             sum.fills + bar.fills};
      ++live[at];
    }
  }
  for (std::size_t at = 0; at < live.size(); ++at) {
    BarResult& sum = whole.results[at];
    sum = {sum.growth / live[at], sum.costs / live[at], sum.exposure / live[at], sum.fills};
  }
  return whole;
}

Measures measure(std::span<const BarResult> results, double bars_per_year) {
  Measures measures{.sharpe = sharpe_ratio(results, bars_per_year), .bars = std::ssize(results)};
  double peak = 0;
  double deepest = 0;
  for (const BarResult& bar : results) {
    measures.log_return += std::log(std::max(bar.growth, kLeastGrowth));
    peak = std::max(peak, measures.log_return);
    deepest = std::max(deepest, peak - measures.log_return);
    measures.trades += bar.fills;
  }
  measures.total_return =
      std::min(std::expm1(measures.log_return), std::numeric_limits<double>::max());
  measures.max_drawdown = std::abs(std::expm1(-deepest));
  return measures;
}

}  // namespace lockstep
