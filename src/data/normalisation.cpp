#include "lockstep/data/normalisation.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "lockstep/cluster/exact_sum.hpp"
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

/// Below this share of its mean, a column's deviation is the rounding of its floats.
constexpr double kConstantBelow = 1e-7;

/// The mean over all ranks' rows of `term(column, value)`. A missing value adds 0.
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
        return
            [&term, values = &blocks[block][(row - starts[block]) * columns]](std::size_t column) {
              return std::isnan(values[column]) ? 0 : term(column, values[column]);
            };
      },
      threads);
  for (double& mean : means) mean /= count;
  return means;
}

/// Of each column's values, the share that is not NaN.
std::vector<double> present_shares(const World& world,
                                   std::span<const std::span<const float>> blocks,
                                   std::size_t columns, int threads) {
  std::vector<std::int64_t> counts(columns + 1);  // And last the rows.
  parallel_items(threads, std::ssize(blocks), [&](std::int64_t i) {
    std::vector<std::int32_t> own(columns + 1);
    for (std::size_t first = 0; first < blocks[i].size(); first += columns, ++own.back()) {
      for (std::size_t column = 0; column < columns; ++column)
        own[column] += std::isnan(blocks[i][first + column]) ? 0 : 1;
    }
    for (std::size_t column = 0; column <= columns; ++column)
      std::atomic_ref(counts[column]) += own[column];
  });
  world.sum(counts);
  std::vector<double> shares(columns);
  for (std::size_t column = 0; column < columns; ++column)
    shares[column] = static_cast<double>(counts[column]) / static_cast<double>(counts.back());
  return shares;
}

}  // namespace

void Normalisation::apply(std::span<float> rows) const {
  for (; !rows.empty(); rows = rows.subspan(mean.size())) {
    for (std::size_t column = 0; column < mean.size(); ++column) {
      const double centred =
          std::isnan(rows[column]) ? 0 : static_cast<double>(rows[column]) - mean[column];
      rows[column] = std::min(std::max(static_cast<float>(centred * scale[column]), -kFeatureClip),
                              +kFeatureClip);
    }
  }
}

Normalisation fit_normalisation(const World& world, std::span<const std::span<const float>> blocks,
                                int columns, int threads) {
  const std::vector<double> shares = present_shares(world, blocks, columns, threads);
  const auto among_present = [&](std::vector<double> all) {
    std::ranges::transform(all, shares, all.begin(), ratio);
    return all;
  };
  const std::vector<double> means = among_present(
      exact_means(world, blocks, columns, threads, [](std::size_t, double x) { return x; }));
  const std::vector<double> variances =
      among_present(exact_means(world, blocks, columns, threads, [&](std::size_t column, double x) {
        return (x - means[column]) * (x - means[column]);
      }));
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
