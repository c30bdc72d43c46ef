#include "lockstep/eval/tree_validation.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/holdout.hpp"
#include "lockstep/eval/portfolio.hpp"
#include "lockstep/eval/thresholds.hpp"

namespace lockstep {
namespace {

std::vector<Validated> trade_portfolios(const Venue& venue, const SharedArray<double>& signals,
                                        std::span<const TradingSettings> ways, int threads) {
  const CrossSections sections(venue);
  std::vector<Portfolio> portfolios;
  for (const TradingSettings& way : ways)
    portfolios.emplace_back(sections, signals, way.market, make_terms(way.market, venue.data, 1));
  std::vector<RunningMeasures> running(ways.size());
  for (Simulation simulation(venue, {}, threads); simulation.advance();) {
    parallel_items(threads, std::ssize(ways), [&](std::int64_t i) {
      const Portfolio::Block block = portfolios[i].advance(simulation);
      for (const BarResult& bar : block.results[0]) running[i].add(bar);
    });
  }
  const ForwardReturns returns(sections, ways[0].horizon(), threads);
  const double rank_ic = measure_information(returns, signals, false, threads).rank_ic.mean();
  std::vector<Validated> results;
  for (std::size_t i = 0; i < ways.size(); ++i) {
    ValidationScore score = score_of(running[i].result(venue.window.bars_per_year));
    score.metrics.emplace_back("rank_ic", rank_ic);
    if (ways[i].boosting.choose_by == "rank-ic") score.score = rank_ic;
    results.push_back({score, SignalRule{ways[i].boosting.smoothing}});
  }
  return results;
}

}  // namespace

std::vector<Validated> validate_forest(const Dataset& data, const Window& window,
                                       const Forest& forest, const ValidationScore& loss,
                                       std::span<const TradingSettings> ways, int threads) {
  if (window.bars() == 0) return {{std::nullopt, given_rule(ways[0].boosting)}};
  const Venue venue(data, window, ways[0].market);
  const SharedArray<double> signals =
      predict_signals(venue, forest, ways[0].boosting.smoothing, threads);
  std::vector<Validated> results;
  if (venue.has_one_account()) results = trade_portfolios(venue, signals, ways, threads);
  for (const TradingSettings& way : ways.subspan(results.size())) {
    const BestRule best =
        choose_rule(Venue(data, window, way.market), signals, way.boosting, false, threads);
    results.push_back({score_of(best.measures), best.rule});
  }
  for (Validated& result : results) {
    if (ways[0].boosting.label != "column" || !result.score) continue;
    result.score->score = loss.score;
    std::ranges::copy(loss.metrics, std::back_inserter(result.score->metrics));
  }
  return results;
}

}  // namespace lockstep
