#include "lockstep/report/compare.hpp"

#include <fmt/format.h>

#include <fstream>
#include <set>

#include "lockstep/core/pending_file.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/selection.hpp"
#include "lockstep/report/verdict.hpp"
#include "lockstep/store/archive.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMostRuns = 2000;

/// Those that come of the returns alone.
constexpr std::array kSharedMeasures{"total_return", "log_return",  "annual_return", "sharpe",
                                     "sharpe_low",   "sharpe_high", "sortino",       "max_drawdown",
                                     "beta",         "alpha",       "alpha_low",     "alpha_high"};

std::vector<RunReturns> read_runs(std::span<const std::string> paths, int threads) {
  if (paths.size() > kMostRuns)
    throw InputError(
        fmt::format("more than the limit of {} runs; --trials counts those left out", kMostRuns));
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    if (!seen.insert(std::filesystem::weakly_canonical(path)).second)
      throw InputError(path + ": this run is given twice");
  }
  std::vector<RunReturns> runs(paths.size());
  parallel_items(threads, std::ssize(runs),
                 [&](std::int64_t i) { runs[i] = RunReturns::read(paths[i]); });
  keep_shared_bars(runs);
  return runs;
}

/// Where the runs differ in their bars, they share at most the fewest in a year.
double shared_bars_per_year(std::span<const RunReturns> runs) {
  double fewest = HUGE_VAL;
  for (const RunReturns& run : runs)
    fewest = std::min<double>(fewest, run.summary.at("test").at("bars_per_year"));
  return fewest;
}

/// By run. One that does not have a setting, as another learner's, has null.
std::vector<Json> differing_settings(std::span<const RunReturns> runs) {
  std::map<std::string, std::set<std::string>> values;
  for (const RunReturns& run : runs) {
    for (const auto& [name, value] : run.settings) values[name].insert(value);
  }
  std::vector<Json> all(runs.size(), Json::object());
  for (const auto& [name, distinct] : values) {
    for (std::size_t i = 0; i < runs.size() && distinct.size() > 1 && name != "output"; ++i)
      all[i][name] = runs[i].settings.contains(name) ? Json(runs[i].settings.at(name)) : Json();
  }
  return all;
}

Json describe_run(const RunReturns& run, const RunReturns& best, double bars_per_year) {
  Comparison pair;
  Growths with_best;
  for (std::size_t i = 0; i < run.own.size(); ++i) {
    pair.add({.growth = 1 + run.own[i]}, {.growth = 1 + run.held[i]});
    with_best.push_back({1 + run.own[i], 1 + best.own[i]});
  }
  const Json scores = score_pair(pair, bars_per_year, Benchmark::kHolding, 1);
  Json own{{"path", run.path}, {"algo", run.summary.at("algo")}};
  for (const char* key : kSharedMeasures) own[key] = scores.at("test").at(key);
  const Interval gap = bootstrap_sharpe(with_best, bars_per_year, 1).over_market;
  own.update({{"sharpe_over_best_low", gap.low},
              {"sharpe_over_best_high", gap.high},
              {"buy_and_hold_sharpe", scores.at("buy_and_hold").at("sharpe")},
              {"bars_in_all", run.summary.at("test").at("bars")},
              {"doubts", run.summary.at("verdict").value("doubts", Json::array())}});
  return own;
}

/// One run has no others to show how far luck spreads them, so its own standard error stands in.
double variance_of_sharpes(std::span<const ReturnMoments> runs) {
  if (runs.size() == 1) return 1 / (runs[0].count - 1);
  RunningMean sharpes;
  for (const ReturnMoments& run : runs) sharpes.add(run.sharpe);
  double squares = 0;
  for (const ReturnMoments& run : runs) squares += std::pow(run.sharpe - sharpes.mean(), 2);
  return squares / (sharpes.count - 1);
}

Json judge_best(const Json& comparison, const RunReturns& best, const Json& scores) {
  const double deflated = comparison.at("deflated_sharpe");
  const bool only_holds =
      best.summary.at("verdict").value("against", "") != "cash" && scores.at("alpha_low") <= 1e-9;
  const bool fails_own =
      has(best.summary, "luck") && best.summary.at("luck").at("p_value") > kSignificance;
  const Json* doubt = grave_doubt(best.summary);
  std::string finding = "is better than luck explains";
  if (fails_own) finding = "cannot be told from luck, by its own surrogates";
  if (only_holds)
    finding = "cannot be told from luck, once its share of the market's move is taken off";
  if (deflated < 1 - kSignificance) finding = "cannot be told from luck";
  if (doubt != nullptr) finding = "cannot be trusted";
  const int trials = comparison.at("trials");
  return {{"skill", deflated >= 1 - kSignificance && !only_holds && !fails_own && doubt == nullptr},
          {"sentence",
           fmt::format("The best of {} run{}, {}, {}. Its Sharpe ratio is {:.2f}, where the best "
                       "of so many with no "
                       "edge would have {:.2f}. Its deflated Sharpe ratio, the probability that it "
                       "is truly above that, is {:.3f}.{}",
                       trials, trials == 1 ? "" : "s", best.path, finding,
                       scores.at("sharpe").get<double>(),
                       comparison.at("expected_best_sharpe").get<double>(), deflated,
                       doubt != nullptr ? " " + doubt->at("sentence").get<std::string>() : "")}};
}

void check_page(const std::string& path) {
  std::string start(15, ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  if (!std::filesystem::is_empty(path) && !is_word(start, "<!doctype html>"))
    throw InputError(path + ": it exists and is no page, so it is not replaced");
}

}  // namespace

Json compare(std::span<const std::string> paths, const CompareSettings& settings) {
  const int trials = settings.trials.value_or(static_cast<int>(paths.size()));
  if (trials < std::ssize(paths))
    throw InputError(
        fmt::format("--trials counts the {} runs that are given too, so it cannot be {}",
                    paths.size(), trials));
  if (std::filesystem::is_regular_file(settings.output)) check_page(settings.output);
  const int threads = available_threads();
  const std::vector<RunReturns> runs = read_runs(paths, threads);
  std::vector<ReturnMoments> moments;
  std::vector<std::vector<double>> returns;
  for (const RunReturns& run : runs)
    moments.push_back(ReturnMoments::of(returns.emplace_back(run.own)));
  const auto best = std::ranges::max_element(moments, {}, &ReturnMoments::sharpe) - moments.begin();
  const double year = shared_bars_per_year(runs);
  std::vector<Json> described(runs.size());
  parallel_items(threads, std::ssize(runs),
                 [&](std::int64_t i) { described[i] = describe_run(runs[i], runs[best], year); });
  for (std::size_t i = 0; const Json& own : differing_settings(runs))
    described[i++]["settings"] = own;
  const double hurdle = expected_best_sharpe(trials, variance_of_sharpes(moments));
  const std::vector<std::int64_t>& times = runs[0].times;
  const bool can_cut = runs.size() > 1 && std::ssize(times) / 2 >= kOverfittingBlocks;
  Json comparison{{"runs", described},
                  {"best", runs[best].path},
                  {"trials", trials},
                  {"bars", times.size()},
                  {"bars_per_year", year},
                  {"first_time", runs[0].has_time ? Json(format_time(times.front())) : Json()},
                  {"last_time", runs[0].has_time ? Json(format_time(times.back())) : Json()},
                  {"expected_best_sharpe", hurdle * std::sqrt(year)},
                  {"deflated_sharpe", probabilistic_sharpe(moments[best], hurdle)},
                  {"overfitting_probability",
                   can_cut ? Json(overfitting_probability(returns, threads)) : Json()}};
  comparison["verdict"] = judge_best(comparison, runs[best], described[best]);
  if (settings.output.empty()) return comparison;
  check_replaceable(settings.output);
  write_text_file(settings.output, comparison_page(comparison, runs));
  return comparison;
}

}  // namespace lockstep
