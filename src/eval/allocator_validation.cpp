#include "lockstep/eval/allocator_validation.hpp"

#include "lockstep/eval/holdout.hpp"
#include "lockstep/eval/portfolio.hpp"

namespace lockstep {

SharedArray<double> signals_of_book(const CrossSections& sections,
                                    std::span<const Decisions> members) {
  const MarketSettings& market = sections.market_data().settings;
  if (!market.portfolio.kind().allocates()) return mean_signals(members);
  std::vector<double> mean(members[0].signals.size(), NAN);
  for (std::int64_t time_index = 0; time_index < sections.timeline().size(); ++time_index) {
    std::vector<std::int32_t> rows;
    for (const Timeline::Entry entry : sections.timeline().at(time_index)) {
      if (std::isnan(members[0].signals[entry.row])) continue;
      mean[entry.row] = 0;
      if (sections.is_eligible(entry)) rows.push_back(entry.row);
    }
    std::vector<double> scores(rows.size());
    for (const Decisions& member : members) {
      std::ranges::transform(rows, scores.begin(), [&](int row) { return member.signals[row]; });
      standardise_scores(scores,
                         market.portfolio.optimiser.net_exposure(market.long_only).has_value());
      for (std::size_t i = 0; i < rows.size(); ++i)
        mean[rows[i]] +=
            member.rule.calibration.confidence * scores[i] / static_cast<double>(members.size());
    }
  }
  return mean;
}

AllocatorValidation::AllocatorValidation(MarketData market_data, int threads)
    : market_data_(std::move(market_data)),
      sections_(market_data_),
      risk_(std::make_shared<RiskModel>(market_data_.data, market_data_.settings,
                                        sections_.period(), threads)) {}

std::pair<Measures, RunningMean> AllocatorValidation::trade(const Snapshot& model,
                                                            const MarketSettings& market,
                                                            int threads) const {
  Decisions decisions{.signals = predict_signals(market_data_, *load_predictor(model), threads)};
  const Calibration& calibration = decisions.rule.calibration = {
      .confidence = 1, .allocation = model.get<Allocation>("allocation").at(0)};
  Simulation simulation(market_data_, {}, threads);
  Portfolio own(simulation, market_data_.terms);
  own.follow(std::make_unique<Rebalancer>(sections_, signals_of_book(sections_, {&decisions, 1}),
                                          market, risk_),
             calibration);
  Portfolio comparison(simulation, market_data_.terms);
  comparison.follow(Rebalancer::of_comparison(sections_));
  const double net = market.portfolio.optimiser.net_exposure(market.long_only).value_or(0);
  RunningMeasures measures;
  RunningMean excess;
  while (simulation.advance()) {
    const std::vector<BarResult> bars = own.advance().results[0];
    const std::vector<BarResult> others =
        market.long_only && net > 0 ? comparison.advance().results[0] : std::vector<BarResult>();
    for (std::size_t i = 0; i < bars.size(); ++i) {
      measures.add(bars[i]);
      excess.add(bars[i].excess_growth() - 1 -
                 (others.empty() ? 0 : bars[i].exposure * (others[i].excess_growth() - 1)));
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
  const bool is_relative = market.long_only && portfolio.optimiser.net_exposure(true);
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
                          .allocation = model.get<Allocation>("allocation").at(0)}};
}

}  // namespace lockstep
