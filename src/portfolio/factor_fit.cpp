#include "lockstep/portfolio/factor_fit.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <cstring>
#include <numbers>
#include <numeric>
#include "lockstep/core/portable.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/core/shard.hpp"

namespace lockstep {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

constexpr double kLargestScore = 8;
/// A symbol that has moved fewer times than this borrows some of its variance from the median
/// symbol.
constexpr double kMovesTrusted = 60;
constexpr double kLeastShareOfMedian = 1e-4;
constexpr double kLeastOwnShare = 0.05;
/// The variance over one bar that is assumed where no symbol has moved.
constexpr double kUsualVariance = 1e-4;
/// Subspace iteration carries so many more vectors than it needs, which makes it converge sooner.
constexpr int kSpareVectors = 4;
constexpr int kPowerSteps = 3;
constexpr double kRegimeHalfLife = 12;
constexpr int kRegimeTimes = 60;
/// The share of a variance that stays at its level over the whole window.
constexpr double kSteadyShare = 0.25;

/// Turns each column into z-scores about 0, and returns its variance with that of the median symbol
/// last. A column of a symbol that never moved becomes 0.
std::vector<double> standardise(Eigen::Map<MatrixXd>& returns, const ArrayXd& weights) {
  std::vector<double> variances;
  std::vector<double> trust;
  for (auto column : returns.colwise()) {
    const auto fitted = column.head(weights.size()).array();
    Eigen::Index first = 0;
    Eigen::Index end = weights.size();
    while (first < end && std::isnan(fitted[first])) ++first;
    while (first < end && fitted[end - 1] == 0) --end;
    const auto live = fitted.segment(first, end - first);
    const auto share = weights.segment(first, end - first);
    variances.push_back(ratio((live.square() * share).sum(), share.sum()));
    trust.push_back(std::min(static_cast<double>((live != 0).count()) /
                                 std::min(kMovesTrusted, static_cast<double>(weights.size()) / 2),
                             1.0));
    const double scale = ratio(1.0, std::sqrt(variances.back()));
    for (double& value : column)
      value = scale > 0 ? std::clamp(value * scale, -kLargestScore, kLargestScore) : 0;
  }
  std::vector<double> moving = variances;
  std::erase(moving, 0.0);
  std::ranges::sort(moving);
  const double median = moving.empty() ? kUsualVariance : moving[moving.size() / 2];
  for (std::size_t i = 0; i < trust.size(); ++i)
    variances[i] =
        std::max(std::lerp(median, variances[i], trust[i]), kLeastShareOfMedian * median);
  variances.push_back(median);
  return variances;
}

/// Before its first return, a symbol is taken to have moved with the mean of the others. Then each
/// column gets a weighted mean square of 1. Returns the count of those that are not 0.
double complete(Eigen::Map<MatrixXd>& scores, const ArrayXd& weights) {
  ArrayXd sums = ArrayXd::Zero(scores.rows());
  ArrayXd counts = ArrayXd::Zero(scores.rows());
  for (const auto column : scores.colwise()) {
    if (column.isZero(0)) continue;
    for (Eigen::Index time = column.size() - 1; time >= 0 && !std::isnan(column[time]); --time) {
      sums[time] += column[time];
      ++counts[time];
    }
  }
  double moving = 0;
  for (auto column : scores.colwise()) {
    for (Eigen::Index time = 0; time < column.size() && std::isnan(column[time]); ++time)
      column[time] = ratio(sums[time], counts[time]);
    const double size = std::sqrt((column.head(weights.size()).array().square() * weights).sum());
    column *= ratio(1.0, size);
    moving += size > 0 ? 1 : 0;
  }
  return moving;
}

/// Row-major, so that the products below find a row's numbers side by side.
using Block = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
constexpr int kBlockRows = 6;
constexpr int kBlockColumns = 8;

/// The product a b, where a(i, k) lies at a[i * row_step + k * inner_step]. Eigen's is held to the
/// oldest processor's vectors. This one picks its own when it runs, with the same bits in any.
LOCKSTEP_VECTORISED Block multiply_by_narrow(const double* a, Eigen::Index rows,
                                             Eigen::Index row_step, Eigen::Index inner_step,
                                             const Block& narrow) {
  using Vector [[gnu::vector_size(kBlockColumns / 2 * sizeof(double))]] = double;
  Block b = Block::Zero(narrow.rows(),
                        divide_up<Eigen::Index>(narrow.cols(), kBlockColumns) * kBlockColumns);
  b.leftCols(narrow.cols()) = narrow;
  Block out(rows + kBlockRows, b.cols());
  for (Eigen::Index row = 0; row < rows; row += kBlockRows) {
    std::array<Eigen::Index, kBlockRows> starts{};
    for (int i = 0; i < kBlockRows; ++i) starts[i] = std::min(row + i, rows - 1) * row_step;
    for (Eigen::Index column = 0; column < b.cols(); column += kBlockColumns) {
      Vector sums[2 * kBlockRows] = {};  // NOLINT(*-avoid-c-arrays): std::array drops attributes
      for (Eigen::Index k = 0; k < b.rows(); ++k) {
        Vector left;
        Vector right;
        std::memcpy(&left, &b(k, column), sizeof left);
        std::memcpy(&right, &b(k, column + kBlockColumns / 2), sizeof right);
#pragma GCC unroll 12
        for (int i = 0; i < 2 * kBlockRows; ++i)
          sums[i] += a[starts[i / 2] + k * inner_step] * (i % 2 == 0 ? left : right);
      }
      for (int i = 0; i < kBlockRows; ++i)
        std::memcpy(&out(row + i, column), &sums[std::ptrdiff_t{2} * i], 2 * sizeof(Vector));
    }
  }
  return out.topLeftCorner(rows, narrow.cols());
}

struct Components {
  MatrixXd directions;  ///< By symbol and component, each of length 1.
  ArrayXd variances;    ///< The components' variances, the largest first.
};

/// Finds `count` principal components. The iteration starts from cosines over time, so the symbols'
/// order decides nothing.
Components principal_components(const MatrixXd& scores, Eigen::Index count) {
  const Eigen::Index times = scores.rows();
  const Eigen::Index width = std::min(count + kSpareVectors, times);
  const auto loadings_of = [&](const Block& basis) {
    return multiply_by_narrow(scores.data(), scores.cols(), times, 1, basis);
  };
  Block loadings =
      loadings_of(Block::NullaryExpr(times, width, [&](Eigen::Index time, Eigen::Index k) {
        return std::cos(std::numbers::pi * static_cast<double>(k * (2 * time + 1)) /
                        static_cast<double>(2 * times));
      }));
  for (int step = 0; step < kPowerSteps; ++step) {
    const MatrixXd paths = multiply_by_narrow(scores.data(), times, 1, times, loadings);
    loadings = loadings_of(paths.householderQr().householderQ() * MatrixXd::Identity(times, width));
  }
  const Eigen::SelfAdjointEigenSolver<MatrixXd> small(loadings.transpose() * loadings);
  Components found{loadings * small.eigenvectors().rightCols(count).rowwise().reverse(),
                   small.eigenvalues().tail(count).reverse().array().max(0)};
  for (auto direction : found.directions.colwise()) direction *= ratio(1.0, direction.norm());
  return found;
}

/// What is left of each component's variance once the part that noise gives it is gone. Under the
/// Marchenko-Pastur edge that is nothing.
ArrayXd beyond_noise(const ArrayXd& variances, double symbols, double times) {
  const double noise = std::max(
      ratio(symbols - variances.sum(), symbols - static_cast<double>(variances.size())), 0.0);
  const double root = std::sqrt(symbols / times);
  return ((variances - noise * (1 + root) * (1 + root)).max(0) *
          (variances - noise * (1 - root) * (1 - root)).max(0))
      .sqrt();
}

std::vector<double> find_regimes(const Eigen::Map<MatrixXd>& scores, int fitted_times,
                                 const Components& components, double symbols) {
  // A smaller variance of z-scores is rounding.
  constexpr double kLeastVariance = 1e-6;
  const Eigen::Index first = std::max(fitted_times - kRegimeTimes, 0);
  const auto recent = scores.bottomRows(scores.rows() - first);
  const Eigen::Index factors = components.variances.size();
  Eigen::ArrayXXd squares(recent.rows(), factors + 1);
  // Time by time, so that a later one does not reach the rounding of an earlier one.
  for (Eigen::Index time = 0; time < recent.rows(); ++time) {
    const Eigen::VectorXd now = recent.row(time);
    squares.row(time).head(factors) = (components.directions.transpose() * now).array().square();
    squares(time, factors) =
        std::max(now.squaredNorm() - squares.row(time).head(factors).sum(), 0.0);
  }
  ArrayXd usual(factors + 1);
  usual << components.variances, symbols - components.variances.sum();
  const double kept = std::exp2(-1 / kRegimeHalfLife);
  ArrayXd level = ArrayXd::Ones(factors + 1);
  std::vector<double> regimes;
  for (Eigen::Index time = 0; time < recent.rows(); ++time) {
    level = kept * level +
            (1 - kept) * (usual > kLeastVariance).select(squares.row(time).transpose() / usual, 1);
    for (Eigen::Index k = 0; k <= factors && first + time + 1 >= fitted_times; ++k)
      regimes.push_back(std::lerp(level[k], 1.0, kSteadyShare));
  }
  return regimes;
}

}  // namespace

FactorFit fit_factors(ReturnWindow window, int most_factors, double half_life) {
  const int times = window.fitted_times;
  Eigen::Map<MatrixXd> scores(window.returns.data(), window.times,
                              std::ssize(window.returns) / window.times);
  ArrayXd weights = ArrayXd::LinSpaced(times, 1 - times, 0).unaryExpr([&](double age) {
    return std::exp2(age / half_life);
  });
  weights /= weights.sum();
  const std::vector<double> variances = standardise(scores, weights);
  const double moving = complete(scores, weights);
  const int factors =
      std::max(std::min({most_factors, static_cast<int>(moving) - 1, times / 2}), 0);
  const Components components =
      factors > 0 ? principal_components(
                        weights.sqrt().matrix().asDiagonal() * scores.topRows(times), factors)
                  : Components{MatrixXd(scores.cols(), 0), {}};
  const MatrixXd loadings =
      components.directions * beyond_noise(components.variances, moving, 1 / weights.square().sum())
                                  .sqrt()
                                  .matrix()
                                  .asDiagonal();
  const Eigen::RowVectorXd usual = loadings.colwise().sum() * ratio(1.0, moving);

  FactorFit fit{{factors}, find_regimes(scores, times, components, moving)};
  for (Eigen::Index symbol = 0; symbol <= scores.cols(); ++symbol) {
    const bool has_moved = symbol < scores.cols() && !scores.col(symbol).isZero(0);
    const Eigen::RowVectorXd row = has_moved ? loadings.row(symbol) : usual;
    for (const double loading : row)
      fit.covariance.loadings.push_back(loading * std::sqrt(variances[symbol]));
    fit.covariance.own.push_back(std::max(1 - row.squaredNorm(), kLeastOwnShare) *
                                 variances[symbol]);
  }
  return fit;
}

}  // namespace lockstep
