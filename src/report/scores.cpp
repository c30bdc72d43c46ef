#include "lockstep/report/scores.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/bootstrap.hpp"

namespace lockstep {

namespace {

/// Below this the bootstrap has too few blocks to mean anything.
constexpr int kFewestBars = 50;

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
    scores[i].update(score_pair(pair, ledger.bars_per_year() * share, by_symbol ? 1 : threads));
  });
  return scores;
}

Json orders_json(const Ledger& ledger) {
  const std::vector<std::int64_t> counts(ledger.orders.begin(), ledger.orders.end() - 1);
  return {{"by_action", counts}, {"none", ledger.orders.back()}};
}

}  // namespace

Json score_pair(const Comparison& pair, double bars_per_year, int threads) {
  Json scores{{"test", measures_json(pair.own, bars_per_year)},
              {"buy_and_hold", measures_json(pair.held, bars_per_year)}};
  const SharpeIntervals intervals = bootstrap_sharpe(pair.growths, bars_per_year, threads);
  scores["test"].update({{"sharpe_low", intervals.own.low},
                         {"sharpe_high", intervals.own.high},
                         {"sharpe_over_holding_low", intervals.over_market.low},
                         {"sharpe_over_holding_high", intervals.over_market.high}});
  return scores;
}

Json verdict_on(const Json& pair) {
  const Json& test = pair.at("test");
  const auto figure = [&](const char* key) { return test.at(key).get<double>(); };
  const bool can_tell = figure("trades") > 0 && figure("bars") >= kFewestBars;
  const bool beats_luck = can_tell && figure("sharpe_low") > 0;
  const bool beats_holding = can_tell && figure("sharpe_over_holding_low") > 0;
  const char* luck = figure("sharpe_high") < 0 ? "The model loses money, by more than luck explains"
                                               : "The result cannot be told from luck";
  const char* holding = figure("sharpe_over_holding_high") < 0
                            ? "it is worse than simply holding"
                            : "it cannot be told from simply holding";
  std::string sentence = fmt::format(
      "{}, and {}: its Sharpe ratio on unseen bars is {:.2f} (95% interval {:.2f} to {:.2f}), and "
      "that of holding is {:.2f}.",
      beats_luck ? "The result is better than luck explains" : luck,
      beats_holding ? "it is better than simply holding" : holding, figure("sharpe"),
      figure("sharpe_low"), figure("sharpe_high"),
      pair.at("buy_and_hold").at("sharpe").get<double>());
  if (figure("bars") < kFewestBars)
    sentence = fmt::format(
        "{} unseen bars are too few to tell the result from luck, or from simply holding.",
        figure("bars"));
  if (figure("trades") == 0)
    sentence =
        "The model made no trades on the unseen bars, so there is no result to tell from luck or "
        "from holding.";
  return {{"skill", beats_luck && beats_holding},
          {"beats_luck", beats_luck},
          {"beats_holding", beats_holding},
          {"sentence", sentence}};
}

Json score_ledger(const Ledger& ledger, const Dataset& data, std::int64_t first_seed, int threads) {
  Json scores = score_pair(ledger.whole, ledger.bars_per_year(), threads);
  Json only_symbol{{"symbol", data.symbols()[0].name}};
  only_symbol.update(scores);
  if (data.has_time())
    scores["test"].update(period_json({ledger.folds[0].first_time, ledger.last_time + 1}, data));
  scores["verdict"] = verdict_on(scores);
  for (const auto& [variant, key] : {std::pair(kZeroCosts, "zero_costs"),
                                     {kDoubleCosts, "double_costs"},
                                     {kOneBarLate, "one_bar_late"},
                                     {kReference, "reference"}}) {
    const RunningMeasures& running = ledger.variants.at(variant);
    if (running.bars() > 0) scores[key] = measures_json(running, ledger.bars_per_year());
  }
  scores["by_symbol"] =
      ledger.by_symbol.empty() ? Json::array({only_symbol}) : score_symbols(ledger, data, threads);
  for (const RunningMeasures& member : ledger.by_member)
    scores["by_seed"].push_back(
        {{"seed", first_seed++}, {"test", measures_json(member, ledger.bars_per_year())}});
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
