#include "lockstep/data/normalisation.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/cluster/exact_sum.hpp"

namespace lockstep {
namespace {

/// Below this share of its mean, a column's deviation is the rounding of its floats.
constexpr double kConstantBelow = 1e-7;

/// The mean over all ranks' rows of `term(column, value)`.
template <class Term>
std::vector<double> exact_means(const World& world, std::span<const float> rows,
                                std::size_t columns, int threads, Term term) {
  const auto count = static_cast<double>(world.sum(rows.size() / columns));
  std::vector<double> means = exact_sums(
      world, rows.size() / columns, columns,
      [&](std::size_t row, std::size_t column) {
        return term(column, rows[row * columns + column]);
      },
      threads);
  for (double& mean : means) mean /= count;
  return means;
}

}  // namespace

void Normalisation::apply(std::span<float> rows, int threads) const {
  const auto apply_to = [&](int, Range own) {
    for (std::int64_t row = own.begin; row < own.end; ++row) {
      float* values = &rows[row * mean.size()];
      for (std::size_t column = 0; column < mean.size(); ++column) {
        const double centred = static_cast<double>(values[column]) - mean[column];
        values[column] = std::min(
            std::max(static_cast<float>(centred * scale[column]), -kFeatureClip), +kFeatureClip);
      }
    }
  };
  parallel_blocks(threads, std::ssize(rows) / std::ssize(mean), std::ref(apply_to));
}

Normalisation fit_normalisation(const World& world, std::span<const float> rows, int columns,
                                int threads) {
  const std::vector<double> means =
      exact_means(world, rows, columns, threads, [](std::size_t, double x) { return x; });
  const std::vector<double> variances = exact_means(
      world, rows, columns, threads,
      [&](std::size_t column, double x) { return (x - means[column]) * (x - means[column]); });
  Normalisation result;
  for (int column = 0; column < columns; ++column) {
    const double deviation = std::sqrt(variances[column]);
    const bool varies = deviation > std::max(kConstantBelow * std::abs(means[column]), 1e-30);
    result.mean.push_back(static_cast<float>(means[column]));
    result.scale.push_back(varies ? static_cast<float>(1 / deviation) : 0);
  }
  return result;
}

}  // namespace lockstep
