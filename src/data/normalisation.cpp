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
                                std::size_t columns, Term term) {
  const auto count = static_cast<double>(world.sum(rows.size() / columns));
  std::vector<double> means =
      exact_sums(world, rows.size() / columns, columns, [&](std::size_t row, std::size_t column) {
        return term(column, rows[row * columns + column]);
      });
  for (double& mean : means) mean /= count;
  return means;
}

}  // namespace

void Normalisation::apply(std::span<float> rows) const {
  for (std::size_t row = 0; row < rows.size(); row += mean.size()) {
    for (std::size_t column = 0; column < mean.size(); ++column) {
      float& value = rows[row + column];
      const double centred = static_cast<double>(value) - mean[column];
      value = std::clamp(static_cast<float>(centred * scale[column]), -kFeatureClip, kFeatureClip);
    }
  }
}

Normalisation fit_normalisation(const World& world, std::span<const float> rows, int columns) {
  const std::vector<double> means =
      exact_means(world, rows, columns, [](std::size_t, double x) { return x; });
  const std::vector<double> variances = exact_means(
      world, rows, columns,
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
