#include "lockstep/portfolio/allocation_rule.hpp"

#include <Eigen/Cholesky>
#include <numeric>
#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

/// A no-trade band grows with the cube root of a trade's cost over the symbol's volatility. At this
/// ratio it is as wide as the symbol's size.
constexpr double kUsualCostOverVolatility = 0.05;

/// Orthonormalises by Gram-Schmidt. A column that the earlier ones span becomes 0.
void orthonormalise(Eigen::Ref<Eigen::MatrixXd> columns) {
  constexpr double kLeastShareLeft = 1e-6;
  for (Eigen::Index k = 0; k < columns.cols(); ++k) {
    const double length = columns.col(k).norm();
    for (Eigen::Index j = 0; j < k; ++j)
      columns.col(k) -= columns.col(j).dot(columns.col(k)) * columns.col(j);
    const double left = columns.col(k).norm();
    columns.col(k) *= left > kLeastShareLeft * length ? 1 / left : 0;
  }
}

std::vector<double> bets_of(const TargetMap& map, std::span<const SymbolSignal> candidates,
                            double hedge) {
  const auto count = std::ssize(candidates);
  const Eigen::VectorXd scores =
      Eigen::VectorXd::NullaryExpr(count, [&](Eigen::Index i) { return candidates[i].signal; });
  const Eigen::Map<const Eigen::MatrixXd> directions(
      map.directions.data(), count, std::ssize(map.directions) / std::max<std::int64_t>(count, 1));
  Eigen::VectorXd parts = directions.transpose() * scores;
  parts.tail(parts.size() - std::min<Eigen::Index>(map.neutral, parts.size())) *= hedge;
  const Eigen::VectorXd bets =
      (scores - directions * parts)
          .cwiseProduct(Eigen::Map<const Eigen::VectorXd>(map.sizes.data(), count));
  return {bets.begin(), bets.end()};
}

}  // namespace

void standardise_scores(std::span<double> scores, bool centres) {
  const auto count = static_cast<double>(scores.size());
  const double mean = centres ? std::accumulate(scores.begin(), scores.end(), 0.0) / count : 0;
  double size = 0;
  for (const double score : scores) size += std::abs(score - mean) / count;
  for (double& score : scores) score = (score - mean) / (size + kLeastScoreSize);
}

AllocationRule::AllocationRule(const Dataset& data, const MarketSettings& market,
                               const SymbolTerms& terms, const RiskModel& risk)
    : market_(market),
      terms_(terms),
      risk_(risk),
      limits_(data, market, terms),
      net_(market.net_exposure()) {}

// In units of each symbol's volatility, hedging in full is Woodbury's form of the inverse
// covariance.
TargetMap AllocationRule::map(const ReturnForecast& now) const {
  const std::vector<int> symbols = symbols_of(now.candidates);
  const auto count = std::ssize(symbols);
  const Covariance risk = risk_.covariance(now.time, symbols);
  TargetMap map{terms_.comparison(now.time, symbols)};
  const Eigen::ArrayXd inverses = Eigen::ArrayXd::NullaryExpr(count, [&](Eigen::Index i) {
                                    return net_ ? risk.own[i] : risk.variance_of(i);
                                  }).rsqrt();
  const Eigen::ArrayXd sizes =
      inverses *
      ratio(market_.is_relative() ? net_.value_or(1) : market_.portfolio.leverage, inverses.sum());
  std::vector<BookProblem::Limit> neutral = limits_.ranges(now.candidates, map.bases, &risk);
  std::erase_if(neutral, [](const BookProblem::Limit& limit) { return limit.low != limit.high; });
  if (net_) neutral.push_back({.exposures = std::vector<double>(count, 1)});
  map.neutral = static_cast<int>(neutral.size());
  map.directions.resize(count * (map.neutral + risk.factors));
  Eigen::Map<Eigen::MatrixXd> directions(map.directions.data(), count, map.neutral + risk.factors);
  auto whole = directions.leftCols(map.neutral);
  for (int k = 0; k < map.neutral; ++k)
    whole.col(k) = sizes * Eigen::Map<const Eigen::ArrayXd>(neutral[k].exposures.data(), count);
  orthonormalise(whole);
  Eigen::MatrixXd factors =
      inverses.matrix().asDiagonal() *
      Eigen::Map<const Eigen::MatrixXd>(risk.loadings.data(), risk.factors, count).transpose();
  factors -= whole * (whole.transpose() * factors);
  const Eigen::MatrixXd inner =
      Eigen::MatrixXd::Identity(risk.factors, risk.factors) + factors.transpose() * factors;
  directions.rightCols(risk.factors) = inner.llt().matrixL().solve(factors.transpose()).transpose();
  for (Eigen::Index i = 0; i < count; ++i) {
    const auto [buying, selling] = terms_.trading_costs(now.candidates[i]);
    map.bases[i] *= net_.value_or(0);
    map.sizes.push_back(sizes[i]);
    map.bands.push_back(sizes[i] * std::cbrt(std::max(buying + selling, 0.0) / 2 * inverses[i] /
                                             kUsualCostOverVolatility));
  }
  return map;
}

AllocationRule::Scales AllocationRule::scales_for(const ReturnForecast& now,
                                                  std::span<const double> bases,
                                                  std::span<const double> bets,
                                                  double risk_scale) const {
  const PortfolioSettings& portfolio = market_.portfolio;
  Scales scales;
  if (!portfolio.target_volatility && !portfolio.optimiser.max_tracking_error) return scales;
  const Covariance risk = risk_.covariance(now.time, symbols_of(now.candidates));
  const double year = risk_.bars_per_year(now.time);
  // The yearly volatilities of the bases, and of the book's bets. They are taken to be
  // uncorrelated.
  const double base = std::sqrt(year * risk.variance(bases));
  const double own = risk_scale * std::sqrt(year * risk.variance(bets));
  if (portfolio.target_volatility && market_.is_relative()) {
    const double net = net_.value_or(1);
    scales.leverage_needed = net * ratio(*portfolio.target_volatility, std::hypot(base, own));
    scales.base = scales.bets =
        std::min(scales.leverage_needed,
                 portfolio.optimiser.net == "auto" ? portfolio.leverage : net) /
        net;
  } else if (portfolio.target_volatility) {
    double gross = 0;
    for (const double bet : bets) gross += std::abs(bet);
    scales.leverage_needed =
        gross *
        ratio(std::sqrt(std::max(std::pow(*portfolio.target_volatility, 2) - base * base, 0.0)),
              own);
    scales.bets = ratio(std::min(scales.leverage_needed, portfolio.leverage), gross);
  }
  if (portfolio.optimiser.max_tracking_error && own > 0)
    scales.bets = std::min(scales.bets, *portfolio.optimiser.max_tracking_error / own);
  return scales;
}

// The nearest weights within the limits to those of the plain rule, which are a BookProblem with no
// factors.
Rebalance AllocationRule::rebalance(const ReturnForecast& now, const AccountState& account,
                                    const Calibration& calibration) const {
  const Allocation& learnt = calibration.allocation;
  if (learnt.rate == 0)
    throw InputError(
        "--portfolio learnt is the rule of a model of --algo allocator, and no other signals have "
        "one");
  const TargetMap targets = map(now);
  const std::vector<double> bets = bets_of(targets, now.candidates, learnt.hedge);
  const Scales scales =
      scales_for(now, targets.bases, bets, calibration.is_known() ? calibration.risk_scale : 1);
  const bool jumps = account.is_first || (calibration.confidence == 0 && net_.value_or(0) == 0);
  const double rate = jumps ? 1 : learnt.rate;
  const double share = account.is_first ? kFirstShare : 1;

  std::vector<SymbolSignal> holders(now.candidates.begin(), now.candidates.end());
  std::ranges::copy(limits_.halted_holdings(now, account), std::back_inserter(holders));
  BookProblem problem{.assets = std::vector<BookProblem::Asset>(holders.size()),
                      .risk = {.own = std::vector<double>(holders.size(), 1)}};
  limits_.add_holdings(problem, holders, bets.size(), account);
  for (std::size_t i = 0; i < bets.size(); ++i) {
    BookProblem::Asset& asset = problem.assets[i];
    problem.risk.own[i] = 1 / targets.sizes[i];
    asset.centre =
        std::lerp(asset.held, scales.base * targets.bases[i] + share * scales.bets * bets[i], rate);
    asset.buying = asset.selling =
        jumps ? 0 : rate * learnt.band * scales.bets * targets.bands[i] / targets.sizes[i];
  }
  if (net_) problem.net = scales.base * *net_;
  const std::vector<int> symbols = symbols_of(holders);
  std::vector<double> comparison =
      terms_.comparison(now.time, std::span(symbols).first(bets.size()));
  comparison.resize(symbols.size());
  const Covariance risk = risk_.covariance(now.time, symbols);
  problem.limits = limits_.ranges(holders, comparison, &risk);
  Rebalance result = limits_.rebalance_of(holders, solve_book(problem));
  result.leverage_needed = scales.leverage_needed;
  result.is_under_target =
      market_.portfolio.target_volatility &&
      (scales.leverage_needed == 0 || scales.leverage_needed > market_.portfolio.leverage);
  return result;
}

}  // namespace lockstep
