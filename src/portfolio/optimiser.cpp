#include "lockstep/portfolio/optimiser.hpp"

#include <numeric>
#include "lockstep/core/ratio.hpp"
#include "lockstep/portfolio/risk_targets.hpp"

namespace lockstep {
namespace {

constexpr double kLargestZScore = 3;

/// The signals' cross-sectional z-scores. Outliers are cut twice, so that one of them does not
/// squash all the others to 0.
std::vector<double> z_scores_of(std::span<const SymbolSignal> candidates, bool about_mean) {
  std::vector<double> scores;
  double largest = 0;
  for (const SymbolSignal& one : candidates) largest = std::max(largest, std::abs(one.signal));
  // Equal signals come to exactly 0.
  for (const SymbolSignal& one : candidates)
    scores.push_back(ratio(one.signal, largest) -
                     (about_mean ? ratio(candidates[0].signal, largest) : 0));
  const auto count = static_cast<double>(scores.size());
  for (int pass = 0; pass < 2; ++pass) {
    const double mean = about_mean ? std::accumulate(scores.begin(), scores.end(), 0.0) / count : 0;
    for (double& score : scores) score -= mean;
    const double scale = std::sqrt(
        ratio(count, std::inner_product(scores.begin(), scores.end(), scores.begin(), 0.0)));
    for (double& score : scores) score = std::clamp(score * scale, -kLargestZScore, kLargestZScore);
  }
  return scores;
}

/// Scales down the costs of borrowing where they dwarf the forecasts, since a book that must take
/// risk would then take it all in its few most extreme symbols.
void temper_borrowing(std::span<BookProblem::Asset> assets) {
  // On generated markets with no edge, this spreads the risk over about a fifth of the symbols.
  // A wider book needs more leverage, and costs more.
  constexpr double kMostAlphas = 1.25;
  double squares = 0;
  double borrowing = 0;
  for (const BookProblem::Asset& asset : assets) {
    squares += asset.alpha * asset.alpha;
    borrowing += asset.borrowing;
  }
  const double most = kMostAlphas * std::sqrt(squares * static_cast<double>(assets.size()));
  if (borrowing <= most || most == 0) return;
  for (BookProblem::Asset& asset : assets) asset.borrowing *= most / borrowing;
}

}  // namespace

Optimiser::Optimiser(const Dataset& data, const MarketSettings& market, const SymbolTerms& terms,
                     const RiskModel& risk)
    : data_(data),
      market_(market),
      terms_(terms),
      risk_(risk),
      limits_(data, market, terms),
      net_(market.net_exposure()) {}

Optimiser::Posed Optimiser::pose(const ReturnForecast& forecast,
                                 std::span<const SymbolSignal> halted) const {
  Posed posed{{forecast.candidates.begin(), forecast.candidates.end()},
              z_scores_of(forecast.candidates, net_.has_value())};
  posed.holders.insert(posed.holders.end(), halted.begin(), halted.end());
  const std::vector<int> symbols = symbols_of(posed.holders);
  posed.comparison =
      terms_.comparison(forecast.time, std::span(symbols).first(posed.scores.size()));
  posed.comparison.resize(symbols.size());
  BookProblem& problem = posed.problem;
  problem.risk = risk_.covariance(forecast.time, symbols);
  problem.assets.resize(symbols.size());

  for (std::size_t i = 0; i < posed.scores.size(); ++i) {
    const double variance = net_ ? problem.risk.own[i] : problem.risk.variance_of(i);
    problem.assets[i].alpha = market_.portfolio.optimiser.takes_returns()
                                  ? posed.holders[i].signal
                                  : std::sqrt(variance) * posed.scores[i];
  }
  problem.limits = limits_.ranges(posed.holders, posed.comparison, &problem.risk);
  problem.net = net_;
  return posed;
}

void Optimiser::add_account(Posed& posed, const ReturnForecast& forecast,
                            const AccountState& account, double cost_weight) const {
  const double year = risk_.bars_per_year(forecast.time);
  const double share = cost_weight / forecast.bars_held;
  limits_.add_holdings(posed.problem, posed.holders, forecast.candidates.size(), account);
  for (std::size_t i = 0; i < posed.holders.size(); ++i) {
    const SymbolSignal& one = posed.holders[i];
    BookProblem::Asset& asset = posed.problem.assets[i];
    const auto [buying, selling] = terms_.trading_costs(one);
    if (data_.has_funding()) asset.alpha -= data_.funding({one.row, one.row + 1})[0] / year;
    asset.buying = share * buying;
    asset.selling = share * selling;
    asset.impact = share * market_.impact;
    asset.borrowing = terms_[one.symbol].costs.borrow / year;
  }
}

// With no costs and no factors, the book then just fills the leverage. Long-only, its bets come to
// its size.
double Optimiser::usual_aversion(const BookProblem& problem) const {
  double gross = 0;
  double usual = 0;  // The `gross` of z-scores of 1, which stands in where all are 0.
  for (std::size_t i = 0; i < problem.assets.size(); ++i) {
    gross += std::abs(problem.assets[i].alpha) / problem.risk.own[i];
    usual += 1 / std::sqrt(problem.risk.own[i]);
  }
  // Where the net is free, the market's risk weighs on the book as much as the symbols' own.
  if (!net_ && gross > 0) {
    BookProblem plain{problem.assets, problem.risk, gross};
    for (BookProblem::Asset& asset : plain.assets) asset.low = market_.long_only ? 0 : asset.low;
    double size = 0;
    for (const double weight : solve_book(plain).weights) size += std::abs(weight);
    gross *= size > 0 ? size : 1;
  }
  return (gross > 0 ? gross : std::max(usual, 1.0)) /
         (market_.is_relative() ? net_.value_or(1) : market_.portfolio.leverage);
}

std::array<double, 2> Optimiser::typical_alpha_and_cost(const Posed& posed,
                                                        const ReturnForecast& forecast) const {
  double squares = 0;
  double costs = 0;
  for (std::size_t i = 0; i < forecast.candidates.size(); ++i) {
    const auto [buying, selling] = terms_.trading_costs(posed.holders[i]);
    squares += posed.problem.assets[i].alpha * posed.problem.assets[i].alpha;
    costs += (buying + selling) / 2;
  }
  const auto count = static_cast<double>(forecast.candidates.size());
  return {std::sqrt(ratio(squares, count)) * forecast.bars_held, ratio(costs, count)};
}

Calibration Optimiser::bold_enough(Calibration calibration, const Posed& posed,
                                   const ReturnForecast& forecast) const {
  // Where costs outweighed more deviations of the forecasts than this, a few symbols would carry
  // all the risk.
  constexpr double kWidestBand = 1.5;
  calibration.confidence = std::max(calibration.confidence, Calibration::kLeastIc / calibration.ic);
  const auto [alpha, cost] = typical_alpha_and_cost(posed, forecast);
  if (cost > 0)
    calibration.cost_weight =
        std::min(calibration.cost_weight,
                 kWidestBand * calibration.ic * calibration.confidence * alpha / cost);
  return calibration;
}

Rebalance Optimiser::rebalance(const ReturnForecast& forecast, const AccountState& account,
                               const Calibration& calibration) const {
  const PortfolioSettings& portfolio = market_.portfolio;
  const OptimiserSettings& own = portfolio.optimiser;
  Calibration scale = own.takes_returns() ? Calibration{1, 1, 1, 1} : calibration;
  Posed posed = pose(forecast, limits_.halted_holdings(forecast, account));
  BookProblem& problem = posed.problem;
  const bool must_bet =
      portfolio.target_volatility && !market_.is_relative() && !own.takes_returns();
  if (must_bet) scale = bold_enough(scale, posed, forecast);
  problem.aversion = own.risk_aversion.value_or(scale.ic * usual_aversion(problem));
  for (BookProblem::Asset& asset : problem.assets) asset.alpha *= scale.ic * scale.confidence;
  // With no edge, a book that need not be invested is closed, and not left to drift.
  const bool closes = scale.confidence == 0 && net_.value_or(0) == 0;
  add_account(posed, forecast, account, closes ? 0 : own.cost_weight.value_or(scale.cost_weight));
  if (must_bet) temper_borrowing(std::span(problem.assets).first(posed.scores.size()));

  const auto for_one_bar = [&](std::optional<double> yearly) {
    return yearly ? std::optional(*yearly / std::sqrt(risk_.bars_per_year(forecast.time)))
                  : std::nullopt;
  };
  const TargetedBook book = solve_for_targets(
      problem, {for_one_bar(portfolio.target_volatility), for_one_bar(own.max_tracking_error),
                std::move(posed.comparison), market_.is_relative(),
                own.net == "auto" ? portfolio.leverage : net_.value_or(0),
                own.risk_aversion.has_value(), scale.risk_scale});
  Rebalance result = limits_.rebalance_of(posed.holders, book.solution);
  // Where --net caps a long-only book, no leverage would help.
  result.leverage_needed = market_.is_relative() && own.net != "auto" ? 0 : book.leverage_needed;
  result.is_under_target = book.is_under_target;
  result.variance_scale = book.variance_scale;
  return result;
}

PaperBook Optimiser::paper_book(const ReturnForecast& forecast) const {
  // A smaller Sharpe ratio is what rounding has left of signals that --neutral cancels.
  constexpr double kLeastWorth = 1e-6;
  // An optimised book leans on the risk model's errors.
  constexpr double kUsualRiskScale = 1.2;
  Posed posed = pose(forecast, {});
  BookProblem& problem = posed.problem;
  if (problem.net) problem.net = 0;
  std::erase_if(problem.limits,
                [](const BookProblem::Limit& limit) { return limit.low != limit.high; });
  problem.aversion = usual_aversion(problem);
  std::vector<double> weights = solve_book(problem).weights;
  const double volatility = std::sqrt(problem.risk.variance(weights));
  PaperBook book{.scores = by_symbol(posed.holders, posed.scores),
                 .usual_risk_scale = kUsualRiskScale};
  if (volatility * problem.aversion < kLeastWorth) return book;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    book.sharpe += problem.assets[i].alpha * weights[i] / volatility;
    weights[i] *= PaperBook::kVolatility / volatility;
  }
  const auto [alpha, cost] = typical_alpha_and_cost(posed, forecast);
  std::tie(book.alpha, book.cost) = std::tie(alpha, cost);
  book.weights = by_symbol(posed.holders, weights);
  return book;
}

}  // namespace lockstep
