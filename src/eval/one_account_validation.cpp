// One account on validation: each variant's score, and the optimiser's calibration and choices.
#include <map>
#include <numeric>
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/forecast.hpp"
#include "lockstep/eval/holdout.hpp"
#include "lockstep/eval/one_account.hpp"
#include "lockstep/eval/portfolio.hpp"

namespace lockstep {
namespace {

/// What validation may choose for the optimiser. The first of each is the default, and the factors
/// multiply the cost weight that the calibration gives.
constexpr std::array kSmoothings{0.5, 0.0, 0.8};
constexpr std::array kCostFactors{1.0, 0.5, 2.0};
/// A choice must beat the default by this many standard errors.
constexpr double kClearEvidence = 2;

/// One way to trade one variant.
struct Way {
  std::size_t variant = 0;
  SharedArray<double> signals;
  std::shared_ptr<const RiskModel> risk;
  SignalRule rule;
  RunningMeasures measures = {};
  /// The returns, over the benchmark's where the book is long-only.
  std::vector<double> returns = {};
};

/// The ways that are tried for a variant of the optimiser, the default first.
std::vector<Way> optimiser_ways(const CrossSections& sections, const Way& plain,
                                const TradingSettings& variant, int threads) {
  const bool chooses_smoothing = !variant.signal.smoothing;
  const bool chooses_costs = !variant.market.portfolio.optimiser.cost_weight;
  std::vector<Way> ways;
  for (const double smoothing :
       std::span(kSmoothings).first(chooses_smoothing ? kSmoothings.size() : 1)) {
    Way way = plain;
    if (chooses_smoothing) {
      way.signals = smooth_by_symbol(sections.market_data(),
                                     {plain.signals.begin(), plain.signals.end()}, smoothing);
      way.rule.smoothing = smoothing;
    }
    const Calibration found = way.rule.calibration =
        calibrate(Rebalancer(sections, way.signals, variant.market, way.risk), {}, threads).back();
    const bool has_no_edge = ways.empty() && found.confidence == 0;
    for (const double factor :
         std::span(kCostFactors).first(chooses_costs && !has_no_edge ? kCostFactors.size() : 1))
      ways.emplace_back(way).rule.calibration.cost_weight =
          variant.market.portfolio.optimiser.cost_weight.value_or(factor * found.cost_weight);
    if (has_no_edge) break;
  }
  return ways;
}

void trade_ways(const CrossSections& sections, std::span<Way> ways,
                std::span<const TradingSettings> variants, int threads) {
  const MarketData& market_data = sections.market_data();
  Simulation simulation(market_data, {}, threads);
  std::vector<Portfolio> portfolios;
  for (const Way& way : ways)
    portfolios.emplace_back(simulation, market_data.terms)
        .follow(std::make_unique<Rebalancer>(sections, way.signals, variants[way.variant].market,
                                             way.risk),
                way.rule.calibration);
  const std::vector<double> comparison =
      market_data.settings.long_only && ways.size() > variants.size()
          ? comparison_returns(sections, threads)
          : std::vector<double>();
  while (simulation.advance()) {
    std::vector<std::vector<BarResult>> results(portfolios.size());
    parallel_items(threads, std::ssize(portfolios), [&](std::int64_t i) {
      results[i] = std::move(portfolios[i].advance().results[0]);
    });
    for (std::size_t i = 0; i < ways.size(); ++i) {
      for (const BarResult& bar : results[i]) {
        ways[i].measures.add(bar);
        ways[i].returns.push_back(
            bar.return_over(comparison.empty() ? 0 : comparison[ways[i].returns.size()]));
      }
    }
  }
}

/// By how many standard errors the first series has the higher Sharpe ratio.
double lead_of(std::span<const double> own, std::span<const double> other) {
  const auto size_of = [](std::span<const double> returns) {
    return std::sqrt(std::inner_product(returns.begin(), returns.end(), returns.begin(), 0.0));
  };
  const std::array sizes{size_of(own), size_of(other)};
  RunningMean gaps;
  for (std::size_t i = 0; i < own.size(); ++i)
    gaps.add(ratio(own[i], sizes[0]) - ratio(other[i], sizes[1]));
  return gaps.mean_over_deviation() * std::sqrt(gaps.count);
}

/// Chooses among one variant's ways, of which the first is the default.
const Way& choose_way(std::span<const Way> ways) {
  const Way& best = *std::ranges::max_element(
      ways, {}, [&](const Way& way) { return lead_of(way.returns, ways[0].returns); });
  return lead_of(best.returns, ways[0].returns) > kClearEvidence ? best : ways[0];
}

}  // namespace

std::vector<Validated> validate_one_account(const MarketData& market_data,
                                            const SharedArray<double>& signals,
                                            std::span<const TradingSettings> variants,
                                            int threads) {
  const CrossSections sections(market_data);
  std::map<std::pair<int, int>, std::shared_ptr<const RiskModel>> risks;
  std::vector<Way> ways;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const PortfolioSettings& portfolio = variants[i].market.portfolio;
    std::shared_ptr<const RiskModel>& risk = risks[{portfolio.risk_factors, portfolio.risk_window}];
    if (!risk && portfolio.needs_risk())
      risk = std::make_shared<RiskModel>(market_data.data, variants[i].market, sections.period(),
                                         threads);
    Way plain{i, signals, risk, {variants[i].signal.smoothing.value_or(0)}};
    if (portfolio.needs_calibration() && !portfolio.kind().optimises())
      plain.rule.calibration =
          calibrate(Rebalancer(sections, signals, variants[i].market, risk), {}, threads).back();
    std::ranges::move(portfolio.kind().optimises()
                          ? optimiser_ways(sections, plain, variants[i], threads)
                          : std::vector{plain},
                      std::back_inserter(ways));
  }
  trade_ways(sections, ways, variants, threads);

  const ForwardReturns returns(sections, variants[0].label.horizon, threads);
  const double rank_ic = measure_information(returns, signals, false, threads).rank_ic.mean();
  std::vector<Validated> results;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const Way& way = choose_way(std::ranges::equal_range(ways, i, {}, &Way::variant));
    ValidationScore score = score_of(way.measures.result(market_data.window.bars_per_year));
    score.metrics.emplace_back("rank_ic", rank_ic);
    if (variants[i].signal.choose_by == "rank-ic") score.score = rank_ic;
    results.push_back({score, way.rule});
  }
  return results;
}

}  // namespace lockstep
