#include "lockstep/eval/selection.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <boost/math/distributions/normal.hpp>
#include <numbers>
#include <numeric>

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/forecast.hpp"

namespace lockstep {

ReturnMoments ReturnMoments::of(std::span<const double> returns) {
  RunningMean running;
  for (const double value : returns) running.add(value);
  std::array<double, 3> powers{};
  for (const double value : returns) {
    const double gap = value - running.mean();
    for (double power = gap; double& mean : powers) mean += (power *= gap) / running.count;
  }
  const auto [second, third, fourth] = powers;
  return {running.count, running.mean_over_deviation(), ratio(third, std::pow(second, 1.5)),
          second > 0 ? fourth / (second * second) : 3};
}

double expected_best_sharpe(double trials, double variance_of_sharpes) {
  if (trials < 2) return 0;
  const auto exceeded = [](double chance) { return -quantile(boost::math::normal(), chance); };
  return std::sqrt(variance_of_sharpes) * std::lerp(exceeded(1 / trials),
                                                    exceeded(1 / (trials * std::numbers::e)),
                                                    std::numbers::egamma);
}

double probabilistic_sharpe(const ReturnMoments& moments, double hurdle) {
  const auto& [count, sharpe, skew, kurtosis] = moments;
  const double variance = 1 - skew * sharpe + (kurtosis - 1) * sharpe * sharpe / 4;
  return cdf(boost::math::normal(), (sharpe - hurdle) * std::sqrt(ratio(count - 1, variance)));
}

double overfitting_probability(std::span<const std::vector<double>> runs, int threads) {
  std::vector<std::array<RunningMean, kOverfittingBlocks>> blocks(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (std::size_t i = 0; const double value : runs[run])
      blocks[run].at(i++ * kOverfittingBlocks / runs[run].size()).add(value);
  }
  std::atomic<int> ways = 0;
  std::atomic<int> failures = 0;
  parallel_items(threads, 1 << kOverfittingBlocks, [&](std::int64_t item) {
    const auto taken = static_cast<unsigned>(item);
    if (2 * std::popcount(taken) != kOverfittingBlocks) return;
    std::array<std::vector<double>, 2> sharpes;
    for (const auto& own : blocks) {
      std::array<RunningMean, 2> halves;
      for (int i = 0; i < kOverfittingBlocks; ++i) halves.at((taken >> i) & 1).add(own.at(i));
      for (const int half : {0, 1})
        sharpes.at(half).push_back(halves.at(half).mean_over_deviation());
    }
    const double best = sharpes[0][std::ranges::max_element(sharpes[1]) - sharpes[1].begin()];
    const auto worse = std::ranges::count_if(sharpes[0], [&](double one) { return one < best; });
    const auto better = std::ranges::count_if(sharpes[0], [&](double one) { return one > best; });
    ++ways;
    failures += worse <= better ? 1 : 0;
  });
  return static_cast<double>(failures) / ways;
}

}  // namespace lockstep
