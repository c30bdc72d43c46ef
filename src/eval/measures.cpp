#include "lockstep/eval/measures.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

/// An account that lost everything still gets a finite log return, and so a place in a ranking.
constexpr double kLeastGrowth = std::numeric_limits<double>::min();

double finite_return(double log_return) {
  return std::min(std::expm1(log_return), std::numeric_limits<double>::max());
}

double mean_return(std::span<const BarResult> results) {
  double sum = 0;
  for (const BarResult& bar : results) sum += bar.growth - 1;
  return sum / static_cast<double>(results.size());
}

}  // namespace

void Track::append(const Track& later) {
  times.insert(times.end(), later.times.begin(), later.times.end());
  results.insert(results.end(), later.results.begin(), later.results.end());
}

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
             sum.fills + bar.fills, sum.turnover + bar.turnover};
      ++live[at];
    }
  }
  for (std::size_t at = 0; at < live.size(); ++at) {
    BarResult& sum = whole.results[at];
    sum = {sum.growth / live[at], sum.costs / live[at], sum.exposure / live[at], sum.fills,
           sum.turnover / live[at]};
  }
  return whole;
}

double sharpe_of_sums(double count, double sum, double squares) {
  return ratio(sum / count, std::sqrt(ratio(squares - sum * sum / count, count - 1)));
}

Measures measure(std::span<const BarResult> results, double bars_per_year) {
  Measures measures{.bars = std::ssize(results), .bars_per_year = bars_per_year};
  const auto count = static_cast<double>(results.size());
  double peak = 0;
  double deepest = 0;
  double squares = 0;
  double losses = 0;
  for (const BarResult& bar : results) {
    measures.log_return += std::log(std::max(bar.growth, kLeastGrowth));
    peak = std::max(peak, measures.log_return);
    deepest = std::max(deepest, peak - measures.log_return);
    squares += (bar.growth - 1) * (bar.growth - 1);
    losses += bar.growth < 1 ? (bar.growth - 1) * (bar.growth - 1) : 0;
    measures.turnover += bar.turnover * bars_per_year / count;
    measures.exposure += std::abs(bar.exposure) / count;
    measures.costs += bar.costs;
    measures.trades += bar.fills;
  }
  const double mean = mean_return(results);
  measures.total_return = finite_return(measures.log_return);
  measures.annual_return = finite_return(measures.log_return * bars_per_year / count);
  measures.sharpe = sharpe_of_sums(count, mean * count, squares) * std::sqrt(bars_per_year);
  measures.sortino = ratio(mean, std::sqrt(losses / count)) * std::sqrt(bars_per_year);
  measures.max_drawdown = std::abs(std::expm1(-deepest));
  return measures;
}

double beta(std::span<const BarResult> results, std::span<const BarResult> market) {
  const double mean = mean_return(market);
  double together = 0;
  double alone = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double move = market[i].growth - 1 - mean;
    together += (results[i].growth - 1) * move;
    alone += move * move;
  }
  return ratio(together, alone);
}

}  // namespace lockstep
