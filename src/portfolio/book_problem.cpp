#include "lockstep/portfolio/book_problem.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cfloat>
#include <stdexcept>
#include <utility>
#include "lockstep/core/portable.hpp"
#include "lockstep/core/shard.hpp"

namespace lockstep {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

// What breaking each kind of limit by 1 costs, where the largest return, cost or risk of an asset
// is 1. A limit that can be met is worth far less than that, and so holds exactly.
constexpr double kTurnoverPenalty = 1e2;
constexpr double kRangePenalty = 1e4;
/// A damped step is at most about this many times the largest price, plus 1.
constexpr double kReach = 10;
constexpr double kTolerance = 1e-12;
/// A limit that is missed by less than this counts as met.
constexpr double kLeastMiss = 1e-7;
constexpr int kMostNewtonSteps = 300;
constexpr int kMostLineSteps = 100;

/// Each asset's part of the Lagrangian, which is a parabola with kinks at 0 and at the holding.
struct Parabolas {
  Index count = 0;
  VectorXd softness{count};  ///< 1 over the curvature.
  VectorXd held{count};
  VectorXd low{count};
  VectorXd high{count};
  VectorXd buying{count};
  VectorXd selling{count};
  VectorXd borrowing{count};

  /// Whether an asset's best weight moves with its pull.
  [[nodiscard]] bool is_free(Index i, double weight, double size_price,
                             double turnover_price) const {
    return weight > low[i] && weight < high[i] && (weight != 0 || size_price + borrowing[i] == 0) &&
           (weight != held[i] || buying[i] + selling[i] + turnover_price == 0);
  }
};

/// Finds the best weights where the parabolas' slopes at 0 are `pulls`, and size and turnover have
/// these prices. Which piece holds the best cannot be predicted, so all three are worked out.
LOCKSTEP_VECTORISED void find_best_weights(const Parabolas& assets, const VectorXd& pulls,
                                           double size_price, double turnover_price,
                                           double* __restrict weights) {
  // std::clamp returns a reference, which keeps the loop from vectorising.
  const auto within = [](double value, double low, double high) {
    value = value < low ? low : value;
    return high < value ? high : value;
  };
  for (Index i = 0; i < pulls.size(); ++i) {
    const double held = assets.held[i];
    const double softness = assets.softness[i];
    const double borrowing = assets.borrowing[i];
    const double rising = pulls[i] - assets.buying[i] - turnover_price;
    const double falling = pulls[i] + assets.selling[i] + turnover_price;
    const double left = std::min(held, 0.0);
    const double right = std::max(held, 0.0);
    const double above = (rising - size_price) * softness;
    const double below = (falling + size_price + borrowing) * softness;
    const double between =
        (held > 0 ? falling - size_price : rising + size_price + borrowing) * softness;
    double best = within(between, left, right);
    best = below < left ? below : best;
    best = above > right ? above : best;
    weights[i] = within(best, assets.low[i], assets.high[i]);
  }
}

/// One variable of the dual: the price of a factor's exposure, or of what a limit holds.
struct Price {
  double low = 0;   ///< The limit, where the price is below 0.
  double high = 0;  ///< The limit, where the price is above 0.
  double least = -HUGE_VAL;
  double most = HUGE_VAL;
  double curvature = 0;  ///< 1 for a factor, whose exposure has a cost and no limit.
};

constexpr Index kBlock = 8;

/// Adds each column's outer product with itself to the upper triangle of `sums`. Both have a
/// multiple of `kBlock` rows. Zeros cost nothing, and an asset has one for each group but its own.
LOCKSTEP_VECTORISED void add_outer_products(const Eigen::MatrixXd& columns, Eigen::MatrixXd& sums) {
  const Index rows = columns.rows();
  const Index count = sums.cols();
  for (const auto& column : columns.colwise()) {
    const double* __restrict own = column.data();
    double* __restrict row = sums.data();
    for (Index j = 0; j < count; ++j, row += rows) {
      const double factor = own[j];
      for (Index first = 0; first <= j && factor != 0; first += kBlock) {
        std::array<double, kBlock> block{};
        for (Index k = 0; k < kBlock; ++k) block[k] = row[first + k] + factor * own[first + k];
        std::ranges::copy(block, row + first);
      }
    }
  }
}

class Dual {
 public:
  /// The penalties are multiplied by `strictness`. `least_curvature` keeps a weight a continuous
  /// function of the multipliers where it has next to no risk.
  Dual(const BookProblem& problem, double strictness, double least_curvature)
      : assets_(std::ssize(problem.assets)),
        linear_(problem.risk.factors + std::ssize(problem.limits) + (problem.net ? 1 : 0)),
        exposures_(assets_, linear_),
        alphas_(assets_),
        parabolas_{assets_},
        weights_(assets_) {
    for (std::size_t i = 0; i < problem.assets.size(); ++i) {
      const BookProblem::Asset& asset = problem.assets[i];
      unit_ =
          std::max({unit_, problem.aversion * problem.risk.variance_of(i), std::abs(asset.alpha),
                    asset.buying, asset.selling, asset.impact, asset.borrowing});
    }
    add_assets(problem, least_curvature);
    add_prices(problem, strictness);
  }

  /// Solves the dual, starting from any `multipliers`. None where it does not converge.
  std::optional<BookSolution> solve(std::span<const double> multipliers) {
    prices_ = VectorXd::Zero(linear_ + 2);
    // Costs keep most weights where they are, so the factors' prices begin at those of the
    // holdings.
    weights_ = parabolas_.held;
    for (Index j = 0; rows_[j].curvature > 0; ++j)
      prices_[j] = exposures_.col(j).dot(weights_) - rows_[j].low;
    for (Index j = 0; j < std::ssize(multipliers); ++j)
      prices_[j] = std::clamp(multipliers[j] / units_[j], rows_[j].least, rows_[j].most);
    for (int step = 0;; ++step) {
      if (step == kMostNewtonSteps) return std::nullopt;
      respond();
      const std::vector<Index> open = find_gradient();
      if (open.empty() || gradient_(open).cwiseAbs().maxCoeff() <= tolerance(step)) break;
      if (!move_along(newton_direction(open))) break;
    }
    const VectorXd found = prices_.cwiseProduct(units_);
    BookSolution solution{
        {weights_.begin(), weights_.end()}, !is_moved_, {found.begin(), found.end()}};
    for (Index j = 0; j < used_.size(); ++j) {
      const Price& row = rows_[j];
      if (row.curvature == 0 &&
          (used_[j] < row.low - kLeastMiss || used_[j] > row.high + kLeastMiss))
        solution.meets_limits = false;
    }
    return solution;
  }

 private:
  void add_assets(const BookProblem& problem, double least_curvature) {
    const double aversion = problem.aversion / unit_;
    for (Index i = 0; const BookProblem::Asset& asset : problem.assets) {
      const double own = std::max(aversion * problem.risk.own[i], least_curvature);
      const double impact = 2 * asset.impact / unit_;
      parabolas_.softness[i] = 1 / (own + impact);
      parabolas_.held[i] = asset.held;
      parabolas_.low[i] = asset.low;
      parabolas_.high[i] = asset.high;
      parabolas_.buying[i] = asset.buying / unit_;
      parabolas_.selling[i] = asset.selling / unit_;
      parabolas_.borrowing[i] = asset.borrowing / unit_;
      alphas_[i] = asset.alpha / unit_ + own * asset.centre + impact * asset.held;
      std::ranges::copy(problem.risk.loadings_of(i), exposures_.row(i).begin());
      ++i;
    }
    exposures_.leftCols(problem.risk.factors) *= std::sqrt(aversion);
  }

  /// Adds the dual's variables: the prices of the factors, the ranges, the net, size and turnover.
  void add_prices(const BookProblem& problem, double strictness) {
    const VectorXd centres =
        VectorXd::NullaryExpr(assets_, [&](Index i) { return problem.assets[i].centre; });
    units_ = VectorXd::Constant(linear_ + 2, unit_);
    units_.head(problem.risk.factors).setConstant(std::sqrt(unit_ * problem.aversion));
    for (int factor = 0; factor < problem.risk.factors; ++factor) {
      const double centre = exposures_.col(factor).dot(centres);
      rows_.push_back({.low = centre, .high = centre, .curvature = 1});
    }
    for (const BookProblem::Limit& limit : problem.limits) {
      std::ranges::copy(limit.exposures, exposures_.col(std::ssize(rows_)).begin());
      rows_.push_back(
          {limit.low, limit.high, -strictness * kRangePenalty, strictness * kRangePenalty});
    }
    add_net_and_leverage(problem);
    rows_.push_back({-HUGE_VAL, problem.turnover, 0, strictness * kTurnoverPenalty});
  }

  /// Adds the limits on net and gross exposure. Both are moved to the nearest that the assets'
  /// bounds allow, and so need no penalty.
  void add_net_and_leverage(const BookProblem& problem) {
    // The net and gross of the smallest weights that the bounds allow, and how far those may fall
    // and rise.
    double net = 0;
    double gross = 0;
    double down = 0;
    double up = 0;
    for (const BookProblem::Asset& asset : problem.assets) {
      const double least = std::clamp(0.0, asset.low, asset.high);
      net += least;
      gross += std::abs(least);
      down += least - asset.low;
      up += asset.high - least;
    }
    const double room = std::max(problem.leverage - gross, 0.0);
    is_moved_ = gross > problem.leverage + kLeastMiss;
    if (problem.net) {
      const double nearest =
          std::clamp(*problem.net, net - std::min(down, room), net + std::min(up, room));
      is_moved_ = is_moved_ || std::abs(nearest - *problem.net) > kLeastMiss;
      exposures_.col(linear_ - 1).setOnes();
      rows_.push_back({nearest, nearest});
    }
    // Where nothing can be short, the net is the gross too.
    const bool is_implied = problem.net && std::ranges::all_of(problem.assets, [](const auto& one) {
                              return one.low >= 0;
                            });
    rows_.push_back({-HUGE_VAL, is_implied ? HUGE_VAL : std::max(problem.leverage, gross), 0});
  }

  /// Finds the best weights at the present prices, and what they use of each limit.
  void respond() {
    pulls_.noalias() = alphas_ - exposures_ * prices_.head(linear_);
    used_.resize(linear_ + 2);
    free_.clear();
    const double size_price = prices_[linear_];
    const double turnover_price = prices_[linear_ + 1];
    find_best_weights(parabolas_, pulls_, size_price, turnover_price, weights_.data());
    double size = 0;
    double turnover = 0;
    for (Index i = 0; i < assets_; ++i) {
      size += std::abs(weights_[i]);
      turnover += std::abs(weights_[i] - parabolas_.held[i]);
      if (parabolas_.is_free(i, weights_[i], size_price, turnover_price)) free_.push_back(i);
    }
    used_.tail<2>() << size, turnover;
    used_.head(linear_).noalias() = exposures_.transpose() * weights_;
  }

  /// Settles which side of its range each price stands for, and so how far it may move. Returns the
  /// prices that may.
  std::vector<Index> find_gradient() {
    std::vector<Index> open;
    gradient_ = floors_ = ceilings_ = VectorXd::Zero(prices_.size());
    for (Index j = 0; j < prices_.size(); ++j) {
      const Price& row = rows_[j];
      const double price = prices_[j];
      const bool is_equality = row.low == row.high;
      if (price == 0 && !is_equality && used_[j] >= row.low && used_[j] <= row.high) continue;
      const bool is_upper = price != 0 ? price > 0 : used_[j] > row.high;
      floors_[j] = is_upper && !is_equality ? 0 : row.least;
      ceilings_[j] = is_upper || is_equality ? row.most : 0;
      gradient_[j] = (is_upper ? row.high : row.low) + row.curvature * price - used_[j];
      if (gradient_[j] > 0 ? price > floors_[j] : price < ceilings_[j]) open.push_back(j);
    }
    return open;
  }

  /// The gradient is known no better than rounding leaves the free weights. Limits that repeat each
  /// other can keep it circling just above that, so the tolerance widens with the steps.
  [[nodiscard]] double tolerance(int step) const {
    constexpr double kUsualSteps = 4;
    double softness = 0;
    for (const Index i : free_) softness += parabolas_.softness[i] * parabolas_.softness[i];
    return kTolerance * (1 + used_[linear_]) * (1 + std::pow(step / kUsualSteps, 2)) +
           DBL_EPSILON * prices_.lpNorm<1>() * std::sqrt(softness);
  }

  /// The dual's damped Hessian. Only the free weights answer to a price, and few may be free. So
  /// the step is damped, the more the steeper the gradient is.
  [[nodiscard]] Eigen::MatrixXd hessian(double steepest) const {
    const Index count = linear_ + 2;
    Eigen::MatrixXd slopes =
        Eigen::MatrixXd::Zero(divide_up(count, kBlock) * kBlock, std::ssize(free_));
    for (Index k = 0; const Index i : free_) {
      slopes.col(k).head(count) << exposures_.row(i).transpose(), std::copysign(1.0, weights_[i]),
          std::copysign(1.0, weights_[i] - parabolas_.held[i]);
      slopes.col(k++) *= std::sqrt(parabolas_.softness[i]);
    }
    Eigen::MatrixXd upper = Eigen::MatrixXd::Zero(slopes.rows(), count);
    add_outer_products(slopes, upper);
    Eigen::MatrixXd sums = upper.topRows(count).selfadjointView<Eigen::Upper>();
    const double damping = steepest / (1 + kReach * prices_.cwiseAbs().maxCoeff());
    for (Index j = 0; j < prices_.size(); ++j)
      sums(j, j) += rows_[j].curvature + damping + kTolerance * sums(j, j);
    return sums;
  }

  /// The Newton step in the `open` prices. A price that the step would take past its range stays
  /// where it is.
  [[nodiscard]] VectorXd newton_direction(std::vector<Index> open) const {
    const Eigen::MatrixXd curvatures = hessian(gradient_(open).cwiseAbs().maxCoeff());
    VectorXd direction;
    do {
      direction = VectorXd::Zero(prices_.size());
      const VectorXd step = curvatures(open, open).ldlt().solve(-gradient_(open));
      direction(open) = step;
    } while (std::erase_if(open, [&](Index j) {
               return direction[j] != 0 && room(j, direction[j]) <= 0;
             }) > 0);
    return direction;
  }

  /// The longest step that keeps a price within its range.
  [[nodiscard]] double room(Index j, double direction) const {
    return direction == 0 ? HUGE_VAL
                          : ((direction > 0 ? ceilings_[j] : floors_[j]) - prices_[j]) / direction;
  }

  /// Goes to about where the dual is least along a line. False where rounding leaves no way down.
  bool move_along(const VectorXd& direction) {
    const double start = gradient_.dot(direction);
    if (!(start < 0)) return false;
    const VectorXd shifts = exposures_ * direction.head(linear_);
    double bend = 0;
    double longest = HUGE_VAL;
    for (Index j = 0; j < prices_.size(); ++j) {
      bend += rows_[j].curvature * direction[j] * direction[j];
      longest = std::min(longest, room(j, direction[j]));
    }
    VectorXd pulls;
    VectorXd weights(assets_);
    const auto slope_at = [&](double step) {
      const Eigen::Vector2d prices = prices_.tail<2>() + step * direction.tail<2>();
      pulls = pulls_ - step * shifts;
      find_best_weights(parabolas_, pulls, prices[0], prices[1], weights.data());
      double slope = start + step * bend;
      for (Index i = 0; i < assets_; ++i) {
        const double held = parabolas_.held[i];
        const double weight = weights[i];
        slope -= shifts[i] * (weight - weights_[i]) +
                 direction[linear_] * (std::abs(weight) - std::abs(weights_[i])) +
                 direction[linear_ + 1] * (std::abs(weight - held) - std::abs(weights_[i] - held));
      }
      return slope;
    };
    const double step = search_line(slope_at, start, longest);
    const VectorXd before = prices_;
    for (Index j = 0; j < prices_.size(); ++j) {
      const bool arrives = room(j, direction[j]) <= step;
      prices_[j] =
          arrives ? (direction[j] > 0 ? ceilings_ : floors_)[j] : prices_[j] + step * direction[j];
    }
    return prices_ != before;
  }

  /// A step at which a rising slope has come most of the way from `start` to 0, or else `longest`.
  /// It is the Illinois form of regula falsi.
  template <class Slope>
  static double search_line(Slope slope_at, double start, double longest) {
    constexpr double kGrowth = 8;
    constexpr double kShortBy = 0.1;
    constexpr double kPastBy = 1e-3;
    // The longest step that is known to be too short, and the shortest too long, with their slopes.
    std::array<double, 2> steps{0, HUGE_VAL};
    std::array<double, 2> slopes{start, 0};
    double step = std::min(1.0, longest);
    for (int tries = 0, latest = -1; tries < kMostLineSteps; ++tries) {
      const double slope = slope_at(step);
      if (slope <= -kPastBy * start && (slope >= kShortBy * start || step == longest)) return step;
      const int side = slope > 0 ? 1 : 0;
      if (std::exchange(latest, side) == side) slopes.at(1 - side) /= 2;
      std::tie(steps.at(side), slopes.at(side)) = std::pair(step, slope);
      step = std::isinf(steps[1])
                 ? std::min(kGrowth * step, longest)
                 : std::lerp(steps[0], steps[1], slopes[0] / (slopes[0] - slopes[1]));
    }
    return steps[0];
  }

  Index assets_;
  /// The number of prices of factors and ranges. Those of size and turnover follow them.
  Index linear_;
  double unit_ = DBL_MIN;  ///< The scale that returns, costs and risk are divided by.
  Eigen::MatrixXd exposures_;
  VectorXd alphas_;
  Parabolas parabolas_;
  std::vector<Price> rows_;
  VectorXd units_;  ///< By price: what 1 of it is in the problem's own units.

  bool is_moved_ = false;  ///< The bounds do not allow the net or the leverage that was asked for.

  // At the present prices.
  VectorXd prices_;
  VectorXd pulls_;
  VectorXd weights_;
  std::vector<Index> free_;  ///< The assets whose weights are at no bound or kink.
  VectorXd used_;
  VectorXd gradient_;
  VectorXd floors_;
  VectorXd ceilings_;
};

}  // namespace

BookSolution solve_book(const BookProblem& problem, std::span<const double> multipliers) {
  // A tiny risk aversion, or limits that are far from compatible, make a linear programme of it,
  // which more curvature and lower penalties ease.
  for (const auto& [strictness, curvature] :
       {std::pair(1.0, 1e-8), {1, 1e-6}, {1e-2, 1e-6}, {1e-4, 1e-4}, {0, 1e-2}}) {
    if (std::optional<BookSolution> solution =
            Dual(problem, strictness, curvature).solve(std::exchange(multipliers, {})))
      return *solution;
  }
  throw std::runtime_error("the optimiser does not converge");
}

}  // namespace lockstep
