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
std::vector<double> exact_means(const World& world, std::span<const std::span<const float>> blocks,
                                std::size_t columns, int threads, Term term) {
  std::vector<std::size_t> starts{0};
  for (const auto& block : blocks) starts.push_back(starts.back() + block.size() / columns);
  const auto count = static_cast<double>(world.sum(starts.back()));
  std::vector<double> means = exact_sums(
      world, starts.back(), columns,
      [&](std::size_t row) {
        const std::size_t block = std::ranges::upper_bound(starts, row) - starts.begin() - 1;
        return [&term, values = &blocks[block][(row - starts[block]) * columns]](
                   std::size_t column) { return term(column, values[column]); };
      },
      threads);
  for (double& mean : means) mean /= count;
  return means;
}

}  // namespace

void Normalisation::apply(std::span<float> rows) const {
  for (; !rows.empty(); rows = rows.subspan(mean.size())) {
    for (std::size_t column = 0; column < mean.size(); ++column) {
      const double centred = static_cast<double>(rows[column]) - mean[column];
      rows[column] = std::min(std::max(static_cast<float>(centred * scale[column]), -kFeatureClip),
                              +kFeatureClip);
    }
  }
}

Normalisation fit_normalisation(const World& world, std::span<const std::span<const float>> blocks,
                                int columns, int threads) {
  const std::vector<double> means =
      exact_means(world, blocks, columns, threads, [](std::size_t, double x) { return x; });
  const std::vector<double> variances = exact_means(
      world, blocks, columns, threads,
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
