#include "lockstep/eval/bootstrap.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include "lockstep/core/random.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/measures.hpp"

namespace lockstep {
namespace {

constexpr int kResamples = 1000;
constexpr int kInEachTail = 25;
/// Up to this many bars, the blocks' starts take a few megabytes.
constexpr std::size_t kMostBarsRemembered = 50'000;

/// The sums of the account's returns and their squares, the same for the market, and last the sum
/// of their products.
using Sums = std::array<double, 5>;

double alpha_of(const Sums& sums, double count) {
  const auto [own, own_squares, held, held_squares, products] = sums;
  const double beta = ratio(products - own * held / count, held_squares - held * held / count);
  return (own - beta * held) / count;
}

/// The factor by which an interval is widened. Blocks leave a resample's variance too low by their
/// share of the bars, and make it an estimate of about 1.5 degrees of freedom for each block. Both
/// matter in a short sample.
double widening_for(std::size_t count, std::size_t length) {
  constexpr double kUpperTail = 1 - static_cast<double>(kInEachTail) / kResamples;
  const double blocks =
      std::max(ratio(static_cast<double>(count), static_cast<double>(length)), 2.0);
  return quantile(boost::math::students_t(1.5 * blocks), kUpperTail) /
         quantile(boost::math::normal(), kUpperTail) / std::sqrt(1 - 1 / blocks);
}

/// The middle of the resamples, stretched about their median.
Interval interval_of(std::vector<double> values, double widening) {
  std::ranges::sort(values);
  const double median = values[kResamples / 2];
  return {std::lerp(median, values[kInEachTail - 1], widening),
          std::lerp(median, values[kResamples - kInEachTail], widening)};
}

std::uint32_t block_start(std::int64_t resample, std::size_t taken, std::size_t count) {
  return uniform_below(random_words(0, Purpose::kBootstrap, resample, taken), count);
}

/// Where each resample's blocks begin. Symbols with as many bars have the same, so a thread keeps
/// the latest.
const std::vector<std::uint32_t>& block_starts(std::size_t count, std::size_t length) {
  thread_local std::pair<std::size_t, std::vector<std::uint32_t>> latest;
  if (std::exchange(latest.first, count) == count) return latest.second;
  latest.second.clear();
  for (int resample = 0; resample < kResamples; ++resample) {
    for (std::size_t taken = 0; taken < count; taken += length)
      latest.second.push_back(block_start(resample, taken, count));
  }
  return latest.second;
}

}  // namespace

SharpeIntervals bootstrap_sharpe(const Growths& growths, double bars_per_year, int threads) {
  const std::size_t count = growths.size();
  const auto length = static_cast<std::size_t>(std::ceil(2 * std::cbrt(count)));
  std::vector<Sums> running(count + length + 1);
  for (std::size_t i = 0; i < count + length; ++i) {
    const double own = growths[i % count][0] - 1;
    const double held = growths[i % count][1] - 1;
    std::ranges::transform(running[i], Sums{own, own * own, held, held * held, own * held},
                           running[i + 1].begin(), std::plus());
  }
  std::vector<double> own(kResamples);
  std::vector<double> over_market(kResamples);
  std::vector<double> alphas(kResamples);
  const std::span<const std::uint32_t> starts =
      count <= kMostBarsRemembered ? block_starts(count, length) : std::span<const std::uint32_t>();
  parallel_items(threads, kResamples, [&](std::int64_t resample) {
    Sums sums{};
    std::size_t block = resample * divide_up(count, length);
    for (std::size_t taken = 0; taken < count; taken += length) {
      const std::size_t first =
          starts.empty() ? block_start(resample, taken, count) : starts[block++];
      const std::size_t end = first + std::min(length, count - taken);
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += running[end][k] - running[first][k];
    }
    const auto sharpe = [&](int k) {
      return sharpe_of_sums(static_cast<double>(count), sums[k], sums[k + 1]) *
             std::sqrt(bars_per_year);
    };
    own[resample] = sharpe(0);
    over_market[resample] = sharpe(0) - sharpe(2);
    alphas[resample] = alpha_of(sums, static_cast<double>(count)) * bars_per_year;
  });
  const double widening = widening_for(count, length);
  return {interval_of(own, widening), interval_of(over_market, widening),
          interval_of(alphas, widening)};
}

}  // namespace lockstep
