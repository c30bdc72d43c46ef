#include "lockstep/portfolio/risk_weighting.hpp"

#include <Eigen/Cholesky>
#include "lockstep/portfolio/book_problem.hpp"

namespace lockstep {

std::vector<double> minimum_variance(Covariance risk, std::span<const double> most) {
  BookProblem problem{.risk = std::move(risk), .net = 1};
  for (const double high : most) problem.assets.push_back({.low = 0, .high = high});
  return solve_book(problem).weights;
}

// The weights minimise  variance / 2 − Σ budget × log(weight). Given the factors' exposures, each
// weight is the root of a quadratic, so Newton's method runs on those exposures alone.
std::vector<double> risk_parity(const Covariance& risk, std::span<const double> budgets) {
  constexpr double kLeastGap = 1e-12;
  constexpr int kMostSteps = 500;
  constexpr double kShortestStep = 1e-9;
  const Eigen::Map<const Eigen::MatrixXd> loadings(risk.loadings.data(), risk.factors,
                                                   std::ssize(budgets));
  const Eigen::Map<const Eigen::ArrayXd> own(risk.own.data(), std::ssize(budgets));
  const Eigen::Map<const Eigen::ArrayXd> parts(budgets.data(), std::ssize(budgets));
  const Eigen::ArrayXd shares = parts / parts.sum();
  Eigen::ArrayXd weights;
  const auto gap_at = [&](const Eigen::VectorXd& exposures) -> Eigen::VectorXd {
    const Eigen::ArrayXd common = loadings.transpose() * exposures;
    const Eigen::ArrayXd root = (common.square() + 4 * own * shares).sqrt();
    weights = (common > 0).select(2 * shares / (root + common), (root - common) / (2 * own));
    return exposures - loadings * weights.matrix();
  };
  Eigen::VectorXd exposures = Eigen::VectorXd::Zero(risk.factors);
  Eigen::VectorXd gap = gap_at(exposures);
  for (int step = 0; step < kMostSteps && gap.norm() > kLeastGap; ++step) {
    const Eigen::MatrixXd slopes =
        loadings * (own + shares / weights.square()).rsqrt().matrix().asDiagonal();
    const Eigen::VectorXd direction =
        (Eigen::MatrixXd::Identity(risk.factors, risk.factors) + slopes * slopes.transpose())
            .ldlt()
            .solve(gap);
    double length = 1;
    while (gap_at(exposures - length * direction).norm() >= gap.norm() && length > kShortestStep)
      length /= 2;
    gap = gap_at(exposures -= length * direction);
  }
  weights /= weights.sum();
  return {weights.begin(), weights.end()};
}

}  // namespace lockstep
