#include "lockstep/eval/evaluation.hpp"

#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

std::vector<Evaluation::Symbol> score_symbols(const Ledger& ledger, const Dataset& data,
                                              int threads) {
  std::vector<int> symbols;
  for (const auto& [symbol, record] : ledger.by_symbol) symbols.push_back(symbol);
  std::vector<Evaluation::Symbol> scores(symbols.size());
  const bool by_symbol = std::ssize(symbols) >= threads;
  parallel_items(by_symbol ? threads : 1, std::ssize(symbols), [&](std::int64_t i) {
    const auto& [pair, span] = ledger.by_symbol.at(symbols[i]);
    // A symbol with fewer bars than the whole, over the same time, has fewer in a year.
    const double share = static_cast<double>(pair.own.bars()) / static_cast<double>(span.size());
    scores[i] = {data.symbols()[symbols[i]].name,
                 AccountScores(pair, ledger.bars_per_year() * share, false, by_symbol ? 1 : threads)
                     .result()};
  });
  return scores;
}

/// `months` is the length of a period: 1 or 12.
std::vector<Evaluation::CalendarReturn> score_periods(const Ledger& ledger, int months) {
  std::map<int, std::array<double, 2>> logs;
  for (const auto& [month, own] : ledger.by_month) {
    std::array<double, 2>& sums = logs[month / months];
    sums = {sums[0] + own[0], sums[1] + own[1]};
  }
  std::vector<Evaluation::CalendarReturn> periods;
  for (const auto& [period, sums] : logs)
    periods.push_back({period * months / 12, months == 1 ? period % 12 + 1 : 0,
                       finite_return(sums[0]), finite_return(sums[1])});
  return periods;
}

void add_information(Evaluation& evaluation, const Information& information) {
  add_metrics(evaluation.result.test, metrics_of(information));
  for (const RunningMean& rank_ic : information.by_horizon)
    evaluation.rank_ic_by_horizon.push_back(rank_ic.mean());
  for (const RunningMean& outcomes : information.by_quantile)
    evaluation.quantile_returns.push_back(outcomes.count > 0 ? outcomes.mean() : NAN);
}

void add_portfolio(Evaluation& evaluation, const PortfolioRecord& record,
                   const AccountTotals& totals, const Dataset& data) {
  add_metrics(evaluation.result.test,
              {{"rebalances", record.rebalances.count},
               {"missed_limits", record.rebalances.missed_limits},
               {"expected_volatility", std::sqrt(record.expected_variance.mean())},
               {"gross_exposure", record.gross_exposure.mean()},
               {"long_contribution", record.side_returns[0]},
               {"short_contribution", record.side_returns[1]}});
  if (std::vector<double> needed = record.rebalances.leverages_needed; !needed.empty()) {
    // It meets the target at all but a tenth of the rebalances.
    const auto high = needed.begin() + std::ssize(needed) * 9 / 10;
    std::ranges::nth_element(needed, high);
    add_metrics(evaluation.result.test, {{"held_down", record.rebalances.held_down},
                                         {"under_target", record.rebalances.under_target},
                                         {"leverage_needed", *high}});
  }
  const Attribution& parts = record.attribution;
  evaluation.attribution = {{"market", parts.market},
                            {"groups", parts.groups},
                            {"symbols", parts.symbols},
                            {"costs", parts.costs},
                            {"cash", parts.cash}};
  for (const auto& [symbol, own] : totals.contributions) {
    if (own.fills > 0) evaluation.contributions.push_back({data.symbols()[symbol].name, own});
  }
  std::ranges::stable_sort(evaluation.contributions, std::greater(),
                           [](const Evaluation::Contribution& one) { return one.sums.returns; });
}

}  // namespace

Period Period::of(Range times, const Dataset& data) {
  if (!data.has_time() || times.empty()) return {};
  return {format_time(times.begin), format_time(times.end - 1)};
}

Evaluation Evaluation::of(const Ledger& ledger, const Dataset& data, LeakCheck leaks,
                          std::int64_t first_seed, int threads) {
  const double year = ledger.bars_per_year();
  const bool is_one_account = ledger.market.portfolio.kind().sets_weights();
  Evaluation all{.leaks = std::move(leaks)};
  if (ledger.trained_on.own.bars() > 0)
    all.trained_on = AccountScores(ledger.trained_on, year, is_one_account, threads).result().test;
  if (ledger.whole.own.bars() == 0) {
    all.verdict = {.sentence =
                       "All of these bars lie in the period that the model was trained on, so the "
                       "result cannot be told from memory."};
    return all;
  }
  all.judged = {ledger.whole, year, is_one_account, threads};
  all.result = all.judged.result();
  if (!all.trained_on.empty()) all.unseen = all.result.test;
  all.period = Period::of(ledger.period, data);
  all.book = ledger.book;
  for (int scenario = kZeroCosts; scenario < kScenarios; ++scenario) {
    const RunningMeasures& running = ledger.scenarios.at(scenario);
    if (running.bars() > 0) all.scenarios.at(scenario) = metrics_of(running.result(year));
  }

  all.doubts = find_doubts(all.judged, ledger, data, all.leaks, threads);
  all.verdict = verdict_on(all.judged, all.doubts);
  if (ledger.information) add_information(all, *ledger.information);
  if (Metrics& reference = all.scenarios[kReference]; ledger.true_information && !reference.empty())
    add_metrics(reference, metrics_of(*ledger.true_information));
  for (const RunningMeasures& member : ledger.totals.by_member)
    all.by_seed.push_back({first_seed++, metrics_of(member.result(year))});
  all.by_year = score_periods(ledger, 12);
  all.by_month = score_periods(ledger, 1);
  if (ledger.portfolio) {
    add_portfolio(all, *ledger.portfolio, ledger.totals, data);
    return all;
  }
  all.by_symbol = ledger.by_symbol.empty()
                      ? std::vector{Symbol{data.symbols()[0].name, all.judged.result()}}
                      : score_symbols(ledger, data, threads);
  all.orders.assign(ledger.totals.orders.begin(), ledger.totals.orders.end());
  return all;
}

std::vector<std::pair<std::string, Metrics>> Evaluation::seed_spread() const {
  std::vector<std::pair<std::string, Metrics>> spread;
  if (by_seed.empty()) return spread;
  for (const auto& [name, first] : by_seed[0].test) {
    std::vector<double> values;
    for (const Seed& seed : by_seed) values.push_back(metric(seed.test, name));
    const auto count = static_cast<double>(values.size());
    double mean = 0;
    double deviation = 0;
    for (const double value : values) mean += value / count;
    for (const double value : values)
      deviation = std::hypot(deviation, (value - mean) / std::sqrt(count - 1));
    spread.emplace_back(name, Metrics{{"mean", mean},
                                      {"deviation", deviation},
                                      {"least", std::ranges::min(values)},
                                      {"most", std::ranges::max(values)}});
  }
  return spread;
}

}  // namespace lockstep
