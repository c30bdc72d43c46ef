#include "lockstep/eval/run_comparison.hpp"

#include <fmt/format.h>

#include <set>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/selection.hpp"

namespace lockstep {
namespace {

/// The measures that come of the returns alone.
constexpr std::array kSharedMeasures{
    "total_return", "log_return", "annual_return",          "sharpe", "sharpe_low",
    "sharpe_high",  "sortino",    "max_drawdown",           "beta",   "alpha",
    "alpha_low",    "alpha_high", "sharpe_over_holding_low"};

std::string period_text(const RunReturns& run) {
  const auto text = [&](std::int64_t time) {
    return run.has_time() ? format_time(time) : fmt::format("row {}", time);
  };
  return fmt::format("{} has {} to {}", run.path, text(run.times.front()), text(run.times.back()));
}

/// What says that two runs' bars are the same: their dates, or else their times.
std::vector<std::int64_t> keys_of(const RunReturns& run, const RunReturns& first) {
  if (run.has_time() != first.has_time())
    throw InputError(
        fmt::format("{} and {} have no bars in common: only one has times", first.path, run.path));
  const auto length = static_cast<double>(bar_length(run.times).value_or(0));
  const auto usual = static_cast<double>(bar_length(first.times).value_or(0));
  if (run.has_time() && std::max(ratio(length, usual), ratio(usual, length)) > 1.5)
    throw InputError(
        fmt::format("{} and {} have no bars in common: one has bars of {}, and the other of {}",
                    first.path, run.path, format_duration(usual), format_duration(length)));
  std::vector<std::int64_t> keys = run.times;
  if (!run.has_time() || !spans_days(std::llround(length))) return keys;
  const std::int64_t hour = usual_hour(keys);
  for (std::int64_t& key : keys) key = nearest_date(key, hour);
  return keys;
}

void keep_shared_bars(std::span<RunReturns> runs) {
  std::vector<std::vector<std::int64_t>> keys;
  for (const RunReturns& run : runs) keys.push_back(keys_of(run, runs[0]));
  std::vector<std::int64_t> shared = keys[0];
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::vector<std::int64_t> both;
    std::ranges::set_intersection(shared, keys[i], std::back_inserter(both));
    shared = std::move(both);
    if (shared.size() < 2)
      throw InputError(fmt::format("the runs have {} in common: {}, and {}",
                                   shared.empty() ? "no bars" : "only one bar",
                                   period_text(runs[0]), period_text(runs[i])));
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    RunReturns& run = runs[i];
    std::size_t kept = 0;
    for (std::size_t bar = 0; bar < keys[i].size() && kept < shared.size(); ++bar) {
      if (keys[i][bar] != shared[kept]) continue;
      std::tie(run.times[kept], run.own[kept], run.held[kept], run.cash[kept]) =
          std::tuple(run.times[bar], run.own[bar], run.held[bar], run.cash[bar]);
      ++kept;
    }
    run.times.resize(kept);
    for (std::vector<double>* returns : {&run.own, &run.held, &run.cash}) returns->resize(kept);
  }
}

/// The runs that are given may be the best few of `trials`, and so lie close together. Those that
/// are not given spread as chance has it, and all together at least as much.
double variance_of_sharpes(std::span<const ReturnMoments> runs, std::optional<int> trials) {
  const double by_chance = 1 / (runs[0].count - 1);
  if (runs.size() == 1) return by_chance;
  RunningMean sharpes;
  for (const ReturnMoments& run : runs) sharpes.add(run.sharpe);
  double squares = 0;
  for (const ReturnMoments& run : runs) squares += std::pow(run.sharpe - sharpes.mean(), 2);
  if (!trials) return squares / (sharpes.count - 1);
  return std::max((squares + (*trials - sharpes.count) * by_chance) / (*trials - 1), by_chance);
}

BarResult bar_of(const RunReturns& run, const std::vector<double>& returns, std::size_t bar) {
  return {.growth = 1 + returns[bar], .riskless = run.cash[bar]};
}

void find_differing_settings(std::span<RunComparison::Run> runs) {
  std::map<std::string, std::set<std::string>> values;
  for (const RunComparison::Run& run : runs) {
    for (const auto& [name, value] : run.returns.settings) {
      const bool is_hashed = std::ranges::all_of(
          runs, [&](const RunComparison::Run& one) { return one.returns.contents.contains(name); });
      values[name].insert(is_hashed ? run.returns.contents.at(name) : value);
    }
  }
  for (const auto& [name, distinct] : values) {
    if (distinct.size() == 1 || name == "output") continue;
    for (RunComparison::Run& run : runs) {
      const SettingValues& own = run.returns.settings;
      run.settings[name] = own.contains(name) ? std::optional(own.at(name)) : std::nullopt;
    }
  }
}

Metrics measure_run(const RunReturns& run, const RunReturns& best, double bars_per_year) {
  Comparison pair;
  Growths with_best;
  for (std::size_t i = 0; i < run.own.size(); ++i) {
    pair.add(bar_of(run, run.own, i), bar_of(run, run.held, i));
    with_best.push_back({pair.growths.back()[0], bar_of(best, best.own, i).excess_growth()});
  }
  const AccountScores scores(pair, bars_per_year, false, 1);
  const Metrics all = scores.result().test;
  Metrics own;
  for (const char* name : kSharedMeasures) own.emplace_back(name, metric(all, name));
  const Interval gap = bootstrap_sharpe(with_best, bars_per_year, 1).over_market;
  add_metrics(own, {{"sharpe_over_best_low", gap.low},
                    {"sharpe_over_best_high", gap.high},
                    {"buy_and_hold_sharpe", scores.held.sharpe},
                    {"bars_in_all", metric(run.evaluation.result.test, "bars")}});
  return own;
}

void judge_best(RunComparison& comparison) {
  const auto& [best, measures, settings] = comparison.runs[comparison.best];
  const Evaluation& own = best.evaluation;
  const bool is_deflated = comparison.deflated_sharpe < 1 - kSignificance;
  const bool only_holds = metric(measures, "alpha_low") <= kLeastAlpha;
  const bool trails = own.verdict.value_or(Verdict()).against == Benchmark::kHolding &&
                      metric(measures, "sharpe_over_holding_low") <= 0;
  const bool fails_own = own.luck && !own.luck->is_significant();
  const Doubt* doubt = grave_doubt(own.doubts);
  std::string finding = "is better than luck explains";
  if (trails) finding = "cannot be told from simply holding";
  if (fails_own) finding = "cannot be told from luck, by its own surrogates";
  if (only_holds)
    finding = "cannot be told from luck, once its share of the market's move is taken off";
  if (is_deflated) finding = "cannot be told from luck";
  if (doubt != nullptr) finding = "cannot be trusted";
  comparison.skill = !is_deflated && !only_holds && !trails && !fails_own && doubt == nullptr;
  comparison.sentence = fmt::format(
      "The best of {} run{}, {}, {}. Its Sharpe ratio is {:.2f}, where the best of so many with no "
      "edge would have {:.2f}. Its deflated Sharpe ratio, the probability that it is truly above "
      "that, is {:.3f}.{}",
      comparison.trials, comparison.trials == 1 ? "" : "s", best.path, finding,
      metric(measures, "sharpe"), comparison.expected_best_sharpe, comparison.deflated_sharpe,
      doubt != nullptr ? " From the whole of its own test: " + doubt->sentence : "");
}

}  // namespace

RunComparison compare_returns_of(std::vector<RunReturns> runs, std::optional<int> trials,
                                 int threads) {
  keep_shared_bars(runs);
  // Where the runs differ in their bars, they share at most the fewest in a year.
  RunComparison comparison{.trials = trials.value_or(static_cast<int>(runs.size())),
                           .bars_per_year = HUGE_VAL};
  std::vector<ReturnMoments> moments;
  std::vector<std::vector<double>> returns;
  for (RunReturns& run : runs) {
    std::vector<double>& excess = returns.emplace_back(run.own);
    std::ranges::transform(excess, run.cash, excess.begin(), std::minus());
    moments.push_back(ReturnMoments::of(excess));
    comparison.bars_per_year =
        std::min(comparison.bars_per_year, metric(run.evaluation.result.test, "bars_per_year"));
    comparison.runs.push_back({std::move(run)});
  }
  comparison.best = std::ranges::max_element(moments, {}, &ReturnMoments::sharpe) - moments.begin();
  const RunReturns& best = comparison.runs[comparison.best].returns;
  parallel_items(threads, std::ssize(runs), [&](std::int64_t i) {
    comparison.runs[i].measures =
        measure_run(comparison.runs[i].returns, best, comparison.bars_per_year);
  });
  find_differing_settings(comparison.runs);
  const std::vector<std::int64_t>& times = comparison.runs[0].returns.times;
  if (best.has_time()) comparison.period = {format_time(times.front()), format_time(times.back())};
  const double hurdle =
      expected_best_sharpe(comparison.trials, variance_of_sharpes(moments, trials));
  comparison.expected_best_sharpe = hurdle * std::sqrt(comparison.bars_per_year);
  comparison.deflated_sharpe = probabilistic_sharpe(moments[comparison.best], hurdle);
  if (runs.size() > 1 && std::ssize(times) / 2 >= kOverfittingBlocks)
    comparison.overfitting_probability = overfitting_probability(returns, threads);
  judge_best(comparison);
  return comparison;
}

}  // namespace lockstep
