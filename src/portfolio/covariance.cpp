#include "lockstep/portfolio/covariance.hpp"

#include <Eigen/Core>
#include <numeric>
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

Eigen::Map<const Eigen::VectorXd> as_vector(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}

Eigen::Map<const Eigen::MatrixXd> loadings_by_column(const Covariance& risk) {
  return {risk.loadings.data(), risk.factors, std::ssize(risk.own)};
}

}  // namespace

double Covariance::variance_of(std::size_t symbol) const {
  const std::span row = loadings_of(symbol);
  return std::inner_product(row.begin(), row.end(), row.begin(), own[symbol]);
}

double Covariance::variance(std::span<const double> weights) const {
  return (loadings_by_column(*this) * as_vector(weights)).squaredNorm() +
         as_vector(weights).cwiseAbs2().dot(as_vector(own));
}

std::vector<double> Covariance::betas(std::span<const double> weights) const {
  const Eigen::VectorXd covariances =
      loadings_by_column(*this).transpose() * (loadings_by_column(*this) * as_vector(weights)) +
      as_vector(own).cwiseProduct(as_vector(weights));
  const Eigen::VectorXd all = covariances * ratio(1.0, covariances.dot(as_vector(weights)));
  return {all.begin(), all.end()};
}

}  // namespace lockstep
