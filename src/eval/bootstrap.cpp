#include "lockstep/eval/bootstrap.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "lockstep/core/random.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/measures.hpp"

namespace lockstep {
namespace {

constexpr int kResamples = 1000;
constexpr int kInEachTail = 25;

/// Returns and their squares, of the results and then of the market.
using Sums = std::array<double, 4>;

Interval interval_of(std::vector<double> values) {
  std::ranges::sort(values);
  return {values[kInEachTail - 1], values[kResamples - kInEachTail]};
}

}  // namespace

SharpeIntervals bootstrap_sharpe(const Growths& growths, double bars_per_year, int threads) {
  const std::size_t count = growths.size();
  const auto length = static_cast<std::size_t>(std::ceil(2 * std::cbrt(count)));
  std::vector<Sums> running(count + length + 1);
  for (std::size_t i = 0; i < count + length; ++i) {
    const double own = growths[i % count][0] - 1;
    const double held = growths[i % count][1] - 1;
    std::ranges::transform(running[i], Sums{own, own * own, held, held * held},
                           running[i + 1].begin(), std::plus());
  }
  std::vector<double> own(kResamples);
  std::vector<double> over_market(kResamples);
  parallel_items(threads, kResamples, [&](std::int64_t resample) {
    Sums sums{};
    for (std::size_t taken = 0; taken < count; taken += length) {
      const std::size_t first =
          uniform_below(random_words(0, Purpose::kBootstrap, resample, taken), count);
      const std::size_t end = first + std::min(length, count - taken);
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += running[end][k] - running[first][k];
    }
    const auto sharpe = [&](int k) {
      return sharpe_of_sums(static_cast<double>(count), sums[k], sums[k + 1]) *
             std::sqrt(bars_per_year);
    };
    own[resample] = sharpe(0);
    over_market[resample] = sharpe(0) - sharpe(2);
  });
  return {interval_of(own), interval_of(over_market)};
}

}  // namespace lockstep
