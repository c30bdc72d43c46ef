#include "lockstep/data/robust_scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include "lockstep/core/portable.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// A normal distribution's standard deviation, over its median absolute deviation.
constexpr double kDeviationsInAMad = 1.4826;
/// A thread gathers the columns of one cache line together.
constexpr std::int64_t kColumnsTogether = 16;

/// It reorders the values, which must not be empty.
double median_of(std::span<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle
                                : (*std::max_element(values.begin(), middle) + *middle) / 2;
}

/// The median, and the deviation about it.
std::pair<double, double> centre_and_spread(std::vector<double>& values) {
  if (values.empty()) return {};
  const double median = median_of(values);
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  double squares = 0;
  for (double& value : values) {
    sum += value -= median;
    squares += value * value;
    value = std::abs(value);
  }
  const double mad = median_of(values);
  return {median, mad > 0 ? kDeviationsInAMad * mad
                          : std::sqrt(std::max(squares - sum * sum / count, 0.0) / count)};
}

LOCKSTEP_VECTORISED void score_row(const RobustScaling& scaling, const float* values,
                                   float* scores) {
  const float* median = scaling.median.data();
  const float* scale = scaling.scale.data();
  for (std::size_t i = 0, columns = scaling.median.size(); i < columns; ++i) {
    const float score = (values[i] - median[i]) * scale[i];
    scores[i] = std::isnan(score)
                    ? 0
                    : std::min(std::max(score, -RobustScaling::kClip), +RobustScaling::kClip);
  }
}

}  // namespace

RobustScaling RobustScaling::fit(std::span<const float> sample, int columns, int threads) {
  RobustScaling scaling{std::vector<float>(columns), std::vector<float>(columns)};
  const std::int64_t together =
      std::min(kColumnsTogether, divide_up<std::int64_t>(columns, threads));
  parallel_items(threads, divide_up<std::int64_t>(columns, together), [&](std::int64_t group) {
    const std::int64_t first = group * together;
    std::vector<std::vector<double>> values(std::min(together, columns - first));
    for (std::vector<double>& own : values) own.reserve(sample.size() / columns);
    for (std::size_t at = first; at < sample.size(); at += columns) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (!std::isnan(sample[at + i])) values[i].push_back(sample[at + i]);
      }
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto [median, spread] = centre_and_spread(values[i]);
      scaling.median[first + i] = static_cast<float>(median);
      scaling.scale[first + i] = static_cast<float>(
          std::min<double>(ratio(1.0, spread), std::numeric_limits<float>::max()));
    }
  });
  return scaling;
}

void RobustScaling::apply(std::span<const float> rows, float* scores, std::size_t stride) const {
  for (std::size_t row = 0; row < rows.size() / median.size(); ++row)
    score_row(*this, &rows[row * median.size()], scores + row * stride);
}

}  // namespace lockstep
