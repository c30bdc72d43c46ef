#include "lockstep/report/scores.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/bootstrap.hpp"
#include "lockstep/report/verdict.hpp"

namespace lockstep {

namespace {

Json measures_json(const RunningMeasures& running, double bars_per_year) {
  const Measures m = running.result(bars_per_year);
  return {{"total_return", m.total_return},
          {"log_return", m.log_return},
          {"annual_return", m.annual_return},
          {"sharpe", m.sharpe},
          {"sortino", m.sortino},
          {"max_drawdown", m.max_drawdown},
          {"turnover", m.turnover},
          {"exposure", m.exposure},
          {"beta", m.beta},
          {"costs", m.costs},
          {"trades", m.trades},
          {"round_trips", m.round_trips},
          {"unfilled", m.unfilled},
          {"bars", m.bars},
          {"bars_per_year", m.bars_per_year}};
}

Json score_symbols(const Ledger& ledger, const Dataset& data, int threads) {
  std::vector<int> symbols;
  for (const auto& [symbol, record] : ledger.by_symbol) symbols.push_back(symbol);
  std::vector<Json> scores(symbols.size());
  const bool by_symbol = std::ssize(symbols) >= threads;
  parallel_items(by_symbol ? threads : 1, std::ssize(symbols), [&](std::int64_t i) {
    const auto& [pair, span] = ledger.by_symbol.at(symbols[i]);
    // A symbol with fewer bars than the whole, over the same time, has fewer in a year.
    const double share = static_cast<double>(pair.own.bars()) / static_cast<double>(span.size());
    scores[i] = {{"symbol", data.symbols()[symbols[i]].name}};
    scores[i].update(score_pair(pair, ledger.bars_per_year() * share, Benchmark::kHolding,
                                by_symbol ? 1 : threads));
  });
  return scores;
}

Json orders_json(const Ledger& ledger) {
  const std::vector<std::int64_t> counts(ledger.orders.begin(), ledger.orders.end() - 1);
  return {{"by_action", counts}, {"none", ledger.orders.back()}};
}

/// `months` is 1 or 12.
Json score_periods(const Ledger& ledger, int months) {
  std::map<int, std::array<double, 2>> logs;
  for (const auto& [month, own] : ledger.by_month) {
    std::array<double, 2>& sums = logs[month / months];
    sums = {sums[0] + own[0], sums[1] + own[1]};
  }
  Json periods = Json::array();
  for (const auto& [period, sums] : logs) {
    periods.push_back(months == 1
                          ? Json{{"month", fmt::format("{}-{:02}", period / 12, period % 12 + 1)}}
                          : Json{{"year", period}});
    periods.back().update(
        {{"return", finite_return(sums[0])}, {"buy_and_hold", finite_return(sums[1])}});
  }
  return periods;
}

void add_information(Json& scores, const Information& information) {
  scores["test"].update(score_information(information));
  for (std::size_t i = 0; i < information.by_horizon.size(); ++i)
    scores["ic_by_horizon"].push_back({{"horizon", Information::kHorizons.at(i)},
                                       {"rank_ic", information.by_horizon.at(i).mean()}});
  for (const RunningMean& outcomes : information.by_quantile)
    scores["quantile_returns"].push_back(outcomes.mean());
}

void add_portfolio(Json& scores, const PortfolioRecord& record, const Dataset& data) {
  scores["test"].update({{"rebalances", record.rebalances},
                         {"gross_exposure", record.gross_exposure.mean()},
                         {"long_contribution", record.side_returns[0]},
                         {"short_contribution", record.side_returns[1]}});
  std::multimap<double, int, std::greater<>> symbols;
  for (const auto& [symbol, own] : record.contributions) {
    if (own.fills > 0) symbols.emplace(own.returns, symbol);
  }
  Json& list = scores["contributions"] = Json::array();
  for (const auto& [returns, symbol] : symbols) {
    const PortfolioAccount::Contribution& own = record.contributions.at(symbol);
    list.push_back({{"symbol", data.symbols()[symbol].name},
                    {"contribution", returns},
                    {"trades", own.fills},
                    {"bars_held", own.bars_held}});
  }
}

}  // namespace

Json score_information(const Information& information) {
  return {{"ic", information.ic.mean()},
          {"rank_ic", information.rank_ic.mean()},
          {"icir", information.ic.mean_over_deviation()},
          {"rank_icir", information.rank_ic.mean_over_deviation()}};
}

Json score_pair(const Comparison& pair, double bars_per_year, Benchmark benchmark, int threads) {
  RunningMean excess;
  RunningMean alpha;
  const double beta = pair.own.result(bars_per_year).beta;
  for (const auto& [own, held] : pair.growths) {
    excess.add(own - (benchmark == Benchmark::kCash ? 1 : held));
    alpha.add(own - 1 - beta * (held - 1));
  }
  Json scores{{"test", measures_json(pair.own, bars_per_year)},
              {"buy_and_hold", measures_json(pair.held, bars_per_year)}};
  const SharpeIntervals intervals = bootstrap_sharpe(pair.growths, bars_per_year, threads);
  scores["test"].update(
      {{"sharpe_low", intervals.own.low},
       {"sharpe_high", intervals.own.high},
       {"sharpe_over_holding_low", intervals.over_market.low},
       {"sharpe_over_holding_high", intervals.over_market.high},
       {"alpha", alpha.mean() * bars_per_year},
       {"alpha_low", intervals.alpha.low},
       {"alpha_high", intervals.alpha.high},
       {"long_share", ratio(static_cast<double>(pair.bars_long), alpha.count)},
       {"excess_return", excess.mean() * bars_per_year},
       {"information_ratio", excess.mean_over_deviation() * std::sqrt(bars_per_year)}});
  return scores;
}

Json score_ledger(const Ledger& ledger, const Dataset& data, const LeakCheck& leaks,
                  std::int64_t first_seed, int threads) {
  Json scores = score_pair(ledger.whole, ledger.bars_per_year(), benchmark_of(ledger), threads);
  Json only_symbol{{"symbol", data.symbols()[0].name}};
  only_symbol.update(scores);
  if (data.has_time())
    scores["test"].update(period_json({ledger.folds[0].first_time, ledger.last_time + 1}, data));
  for (const auto& [variant, key] : {std::pair(kZeroCosts, "zero_costs"),
                                     {kDoubleCosts, "double_costs"},
                                     {kOneBarLate, "one_bar_late"},
                                     {kMarketOrders, "market_orders"},
                                     {kReference, "reference"}}) {
    const RunningMeasures& running = ledger.variants.at(variant);
    if (running.bars() > 0) scores[key] = measures_json(running, ledger.bars_per_year());
  }
  scores.update(summarise_leaks(leaks));
  scores["doubts"] = find_doubts(scores, ledger, data);
  scores["verdict"] = verdict_on(scores, benchmark_of(ledger), scores);
  if (ledger.information) add_information(scores, *ledger.information);
  if (ledger.true_information && scores.contains("reference"))
    scores["reference"].update(score_information(*ledger.true_information));
  for (const RunningMeasures& member : ledger.by_member)
    scores["by_seed"].push_back(
        {{"seed", first_seed++}, {"test", measures_json(member, ledger.bars_per_year())}});
  scores["by_year"] = score_periods(ledger, 12);
  scores["by_month"] = score_periods(ledger, 1);
  if (ledger.portfolio) {
    add_portfolio(scores, *ledger.portfolio, data);
    return scores;
  }
  scores["by_symbol"] =
      ledger.by_symbol.empty() ? Json::array({only_symbol}) : score_symbols(ledger, data, threads);
  scores["orders"] = orders_json(ledger);
  return scores;
}

Json spread_over(const Json& seeds) {
  Json spread;
  for (const auto& item : seeds.at(0).at("test").items()) {
    std::vector<double> values;
    for (const Json& seed : seeds) values.push_back(seed.at("test").at(item.key()));
    const auto count = static_cast<double>(values.size());
    double mean = 0;
    double deviation = 0;
    for (const double value : values) mean += value / count;
    for (const double value : values)
      deviation = std::hypot(deviation, (value - mean) / std::sqrt(count - 1));
    spread[item.key()] = {{"mean", mean},
                          {"deviation", deviation},
                          {"least", std::ranges::min(values)},
                          {"most", std::ranges::max(values)}};
  }
  return spread;
}

Json period_json(Range period, const Dataset& data) {
  if (!data.has_time() || period.empty()) return nullptr;
  return {{"first_time", format_time(period.begin)}, {"last_time", format_time(period.end - 1)}};
}

}  // namespace lockstep
