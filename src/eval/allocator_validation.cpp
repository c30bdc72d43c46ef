#include "lockstep/eval/allocator_validation.hpp"

#include "lockstep/eval/holdout.hpp"
#include "lockstep/eval/one_account.hpp"
#include "lockstep/eval/portfolio.hpp"

namespace lockstep {

AllocatorValidation::AllocatorValidation(MarketData market_data, int threads)
    : market_data_(std::move(market_data)),
      sections_(market_data_),
      risk_(std::make_shared<RiskModel>(market_data_.data, market_data_.settings,
                                        sections_.period(), threads)) {
  if (market_data_.settings.is_relative() && market_data_.settings.net_exposure() > 0)
    comparison_ = comparison_returns(sections_, threads);
}

std::pair<Measures, RunningMean> AllocatorValidation::trade(const Snapshot& model,
                                                            const MarketSettings& market,
                                                            int threads) const {
  Decisions decisions{.signals = predict_signals(market_data_, *load_predictor(model), threads)};
  const Calibration& calibration = decisions.rule.calibration = {
      .confidence = 1, .allocation = model.one<Allocation>("allocation")};
  Simulation simulation(market_data_, {}, threads);
  Portfolio own(simulation, market_data_.terms);
  own.follow(std::make_unique<Rebalancer>(sections_, signals_of_book(sections_, {&decisions, 1}),
                                          market, risk_),
             calibration);
  RunningMeasures measures;
  RunningMean excess;
  for (std::size_t time = 0; simulation.advance();) {
    const std::vector<BarResult> bars = own.advance().results[0];
    for (const BarResult& bar : bars) {
      measures.add(bar);
      excess.add(bar.return_over(comparison_.empty() ? 0 : comparison_[time++]));
    }
  }
  return {measures.result(market_data_.window.bars_per_year), excess};
}

ValidationScore AllocatorValidation::score(const Snapshot& model, int threads) const {
  const auto [measures, excess] = trade(model, market_data_.settings, threads);
  ValidationScore score = score_of(measures);
  score.score = excess.mean_over_deviation() * std::sqrt(market_data_.window.bars_per_year);
  score.metrics.emplace_back("information_ratio", score.score);
  return score;
}

// The bets are traded about a base that is taken off again, at a volatility that no limit holds
// down.
SignalRule AllocatorValidation::rule_for(const Snapshot& model, double score, int threads) const {
  constexpr double kTrialVolatility = 0.01;
  MarketSettings market = market_data_.settings;
  PortfolioSettings& portfolio = market.portfolio;
  const bool is_relative = market.is_relative();
  portfolio.target_volatility = is_relative ? std::nullopt : std::optional(kTrialVolatility);
  portfolio.optimiser.max_tracking_error =
      is_relative ? std::optional(kTrialVolatility) : std::nullopt;
  if (!is_relative && portfolio.optimiser.net != "free") portfolio.optimiser.net = "0";
  portfolio.optimiser.max_turnover.reset();
  portfolio.leverage = std::max(portfolio.leverage, 100.0);
  const double volatility = trade(model, market, threads).second.deviation() *
                            std::sqrt(market_data_.window.bars_per_year);
  return {.calibration = {.confidence = score > 0 ? 1.0 : 0.0,
                          .risk_scale = volatility > 0 ? volatility / kTrialVolatility : 1,
                          .allocation = model.one<Allocation>("allocation")}};
}

}  // namespace lockstep
