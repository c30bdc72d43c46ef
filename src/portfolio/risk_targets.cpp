#include "lockstep/portfolio/risk_targets.hpp"

#include <boost/math/tools/toms748_solve.hpp>
#include <numeric>
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

/// A volatility is met to within this share of it.
constexpr double kVolatilityTolerance = 1e-7;
constexpr std::uintmax_t kMostSolves = 60;
/// A search raises the risk aversion by at most this factor.
constexpr double kMostCaution = 1e4;
/// A search lowers the risk aversion by at most this factor, past which the book would only grow
/// more concentrated.
constexpr double kMostBoldness = 30;

double gross_of(std::span<const double> weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0,
                         [](double sum, double weight) { return sum + std::abs(weight); });
}

/// Finds where `share`, which rises about in proportion to its argument, is 1, or else the nearest
/// end of the range. Its last call is at the result.
double find_unit(const std::function<double(double)>& share, double start, double least,
                 double most) {
  constexpr double kLargestStep = 8;
  double latest = 0;
  const auto miss = [&](double at) {
    const double gap = share(latest = at) - 1;
    return std::abs(gap) < kVolatilityTolerance ? 0 : gap;
  };
  double from = std::clamp(start, least, most);
  double from_miss = miss(from);
  for (double overshoot = 1.02; from_miss != 0 && from != (from_miss > 0 ? least : most);
       overshoot *= overshoot) {
    const double step = std::clamp(
        (from_miss > 0 ? 1 / overshoot : overshoot) / std::max(1 + from_miss, 1 / kLargestStep),
        1 / kLargestStep, kLargestStep);
    const double to = std::clamp(from * step, least, most);
    const double to_miss = miss(to);
    if (to_miss * from_miss < 0) {
      std::uintmax_t solves = kMostSolves;
      const bool rises = from < to;
      boost::math::tools::toms748_solve(miss, std::min(from, to), std::max(from, to),
                                        rises ? from_miss : to_miss, rises ? to_miss : from_miss,
                                        boost::math::tools::eps_tolerance<double>(), solves);
      break;
    }
    std::tie(from, from_miss) = std::pair(to, to_miss);
  }
  return latest;
}

class TargetSearch {
 public:
  TargetSearch(BookProblem problem, const RiskTargets& targets)
      : problem_(std::move(problem)), targets_(targets), aversion_(problem_.aversion) {}

  TargetedBook run() {
    double needed = 0;
    if (!targets_.volatility) {
      solve(1);
    } else if (targets_.is_relative) {
      needed = size_for(*targets_.volatility);
    } else {
      needed = scale_for(*targets_.volatility);
    }
    const double volatility = expected_volatility();
    if (exceeds(volatility, targets_.volatility) ||
        exceeds(tracking_error(), targets_.tracking_error))
      solution_.meets_limits = false;
    const bool falls_short =
        !targets_.has_own_aversion &&
        volatility < targets_.volatility.value_or(0) * (1 - 2 * kVolatilityTolerance);
    const double plain = problem_.risk.variance(solution_.weights);
    return {std::move(solution_), needed, plain > 0 ? volatility * volatility / plain : 1,
            falls_short};
  }

 private:
  static bool exceeds(double value, std::optional<double> limit) {
    return limit && value > *limit * (1 + 2 * kVolatilityTolerance);
  }

  [[nodiscard]] double active_variance() const {
    std::vector<double> active = solution_.weights;
    for (std::size_t i = 0; i < active.size(); ++i)
      active[i] -= problem_.net.value_or(0) * targets_.comparison[i];
    return problem_.risk.variance(active);
  }

  [[nodiscard]] double tracking_error() const {
    return targets_.risk_scale * std::sqrt(active_variance());
  }

  /// The risk scale is that of the optimiser's own bets, and not of the comparison under them.
  [[nodiscard]] double expected_volatility() const {
    const double excess = targets_.risk_scale * targets_.risk_scale - 1;
    return std::sqrt(
        std::max(problem_.risk.variance(solution_.weights) + excess * active_variance(), 0.0));
  }

  /// Solves the problem with the risk aversion divided by `boldness`. A limit on tracking error
  /// adds an aversion of its own, which is centred on the comparison.
  void solve(double boldness) {
    const auto solve_with = [&](double own_share) {
      problem_.aversion = aversion_ / (boldness * own_share);
      const double size = problem_.net.value_or(0) * (targets_.is_relative ? 1 : 1 - own_share);
      for (std::size_t i = 0; i < problem_.assets.size(); ++i)
        problem_.assets[i].centre = size * targets_.comparison[i];
      solution_ = solve_book(
          problem_, solution_.meets_limits ? solution_.multipliers : std::vector<double>());
    };
    if (!targets_.tracking_error) return solve_with(1);
    find_unit(
        [&, limit = *targets_.tracking_error](double own_share) {
          solve_with(own_share);
          return tracking_error() / limit;
        },
        1, 1 / kMostCaution, 1);
  }

  /// Invests as much of the equity as has that volatility. Returns the leverage that it calls for.
  double size_for(double volatility) {
    const double full = problem_.net.value_or(1);
    double least = 0;
    double most = 0;
    double held = 0;
    for (const BookProblem::Asset& asset : problem_.assets) {
      least += asset.low;
      most += asset.high;
      held += asset.held;
    }
    // Half of any limit on turnover is left for the rest of the rebalance.
    most = std::min(most, targets_.largest_net);
    least = std::min(std::max(least, full / kMostCaution), most);
    const double size = find_unit(
        [&](double net) {
          problem_.net = net;
          solve(net / full);
          return expected_volatility() / volatility;
        },
        ratio(volatility, std::sqrt(problem_.risk.variance(targets_.comparison))),
        std::clamp(held - problem_.turnover / 2, least, most),
        std::clamp(held + problem_.turnover / 2, least, most));
    return size * ratio(volatility, expected_volatility());
  }

  /// Finds the aversion that has that volatility, and returns the leverage that it calls for. Where
  /// that is too much, the book is made smaller, and not more concentrated.
  double scale_for(double volatility) {
    const auto share = [&](double boldness) {
      solve(boldness);
      return expected_volatility() / volatility;
    };
    if (targets_.has_own_aversion) {
      find_unit(share, 1, 1 / kMostCaution, 1);
      return 0;
    }
    double gains = 0;
    for (std::size_t i = 0; i < problem_.assets.size(); ++i)
      gains += problem_.assets[i].alpha * problem_.assets[i].alpha / problem_.risk.own[i];
    const double start = gains > 0 ? volatility * aversion_ / std::sqrt(gains) : 1;
    const double leverage = std::exchange(problem_.leverage, HUGE_VAL);
    const double boldness = find_unit(share, start, start / kMostCaution, start * kMostBoldness);
    const double gross = gross_of(solution_.weights);
    if (gross > leverage) {
      problem_.leverage = leverage;
      find_unit(share, boldness, start / kMostCaution,
                std::max(boldness * leverage / gross, start / kMostCaution));
    }
    return gross;
  }

  BookProblem problem_;
  const RiskTargets& targets_;
  double aversion_;  ///< The risk aversion as it was given.
  BookSolution solution_;
};

}  // namespace

TargetedBook solve_for_targets(BookProblem problem, const RiskTargets& targets) {
  return TargetSearch(std::move(problem), targets).run();
}

}  // namespace lockstep
