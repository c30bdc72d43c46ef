#include "lockstep/eval/thresholds.hpp"

#include <algorithm>
#include <numeric>

#include "lockstep/core/ratio.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// Thresholds are this many even steps from 0 to twice the typical signal.
constexpr int kThresholdSteps = 40;
/// How many thresholds on each side a return is smoothed over, since returns on validation jump
/// from one to the next by luck.
constexpr int kThresholdNeighbours = 12;

/// Signals are rare events where their kurtosis is above this. That of a normal distribution is 3.
constexpr double kLeastRareKurtosis = 6;
/// The threshold of a rare event stays this far under its usual signal, which a refit may lower.
constexpr double kMostShareOfPeaks = 0.7;

struct SignalSizes {
  double whole = 0;    ///< The root mean square of all the signals.
  double largest = 0;  ///< The largest root mean square of any one symbol's signals.
  /// The root mean square with each signal weighted by its own square, and so that of the few large
  /// ones.
  double peaks = 0;
};

SignalSizes sizes_of(const MarketData& market_data, std::span<const double> signals) {
  SignalSizes sizes;
  for (std::size_t part = 0; part < market_data.parts.size(); ++part) {
    const std::span own =
        signals.subspan(market_data.starts[part], market_data.parts[part].rows.size());
    const double squares = std::inner_product(own.begin(), own.end(), own.begin(), 0.0);
    sizes.largest = std::max(sizes.largest, std::sqrt(squares / static_cast<double>(own.size())));
    sizes.whole += squares;
  }
  for (const double signal : signals)
    sizes.peaks += ratio(signal * signal, sizes.whole) * signal * signal;
  sizes.peaks = std::sqrt(sizes.peaks);
  sizes.whole = std::sqrt(sizes.whole / static_cast<double>(signals.size()));
  return sizes;
}

std::vector<SignalRule> steps_of(SignalRule rule, double SignalRule::* field, double most) {
  std::vector<SignalRule> rules;
  for (int step = 0; step <= kThresholdSteps; ++step) {
    rule.*field = most * step / kThresholdSteps;
    rules.push_back(rule);
  }
  return rules;
}

std::vector<Measures> trade_each(const MarketData& market_data, const SharedArray<double>& signals,
                                 std::span<const SignalRule> rules, int threads) {
  std::vector<Decisions> decisions;
  for (const SignalRule& rule : rules) decisions.push_back({{}, signals, rule});
  std::vector<Book> books;
  for (const Decisions& one : decisions) books.push_back(following(one, market_data.terms));
  Simulation simulation(market_data, std::move(books), threads);
  std::vector<Simulation::Group> groups;
  for (std::int64_t i = 0; i < std::ssize(rules); ++i)
    groups.push_back(simulation.whole({i, i + 1}));
  std::vector<RunningMeasures> running(rules.size());
  while (simulation.advance()) {
    parallel_items(threads, std::ssize(rules), [&](std::int64_t i) {
      RunningMeasures own = running[i];
      for (const BarResult& bar : simulation.results(groups[i])) own.add(bar);
      running[i] = own;
    });
  }
  std::vector<Measures> measures;
  for (const RunningMeasures& one : running)
    measures.push_back(one.result(market_data.window.bars_per_year));
  return measures;
}

using Merit = double (*)(const Measures&);

double by_return(const Measures& measures) { return measures.log_return_over_cash(); }
double by_sharpe(const Measures& measures) { return measures.sharpe; }

/// The index of the rule with the highest smoothed merit. With `must_gain`, that merit must be
/// above 0, and the rule's own return above that of cash.
std::optional<std::size_t> best_of(std::span<const Measures> tried, Merit merit_of, int neighbours,
                                   bool must_gain) {
  const auto count = static_cast<int>(tried.size());
  std::optional<std::size_t> best;
  // Rounding gives an account that holds cash alone up to this much over cash.
  constexpr double kLeastGain = 1e-9;
  double highest = must_gain ? 0 : -HUGE_VAL;
  for (int step = 0; step < count; ++step) {
    double merit = 0;
    double weights = 0;
    for (int other = std::max(step - neighbours, 0);
         other <= std::min(step + neighbours, count - 1); ++other) {
      const int weight = neighbours + 1 - std::abs(other - step);
      merit += weight * merit_of(tried[other]);
      weights += weight;
    }
    if (merit / weights > highest &&
        (!must_gain || tried[step].log_return_over_cash() > kLeastGain))
      std::tie(best, highest) = std::pair(step, merit / weights);
  }
  return best;
}

}  // namespace

Book following(const Decisions& decisions, const Terms& terms, int delay) {
  return {terms,
          [&decisions, delay](std::int64_t position, std::int64_t bar, const Account<double>&) {
            return bar < delay ? Order{} : decisions.order(position - delay);
          }};
}

SignalRule given_rule(const SignalSettings& settings) {
  return {settings.smoothing.value_or(0), settings.threshold.value_or(0),
          parse_real(settings.exit_threshold).value_or(0)};
}

BestRule choose_rule(const MarketData& market_data, const SharedArray<double>& signals,
                     const SignalSettings& settings, bool is_hindsight, int threads) {
  const SignalSizes sizes = sizes_of(market_data, signals);
  const bool is_linear = settings.sizing == "linear";
  const bool chooses_exit = settings.exit_threshold == "auto";
  SignalRule rule = given_rule(settings);
  if (is_linear) rule.full_signal = 2 * sizes.whole;
  const auto best_among = [&](const std::vector<SignalRule>& rules, bool must_gain,
                              Merit merit = by_return) {
    const std::vector<Measures> tried = trade_each(market_data, signals, rules, threads);
    const auto best = best_of(tried, merit, is_hindsight ? 0 : kThresholdNeighbours, must_gain);
    return best ? std::optional(BestRule{rules[*best], tried[*best]}) : std::nullopt;
  };
  // A linear position is small where the signal is, and needs no threshold.
  const bool may_decline = !settings.threshold;
  std::optional<BestRule> best = best_among(
      settings.threshold || is_linear ? std::vector{rule}
                                      : steps_of(rule, &SignalRule::threshold, 2 * sizes.largest),
      may_decline && !chooses_exit);
  if (best && chooses_exit) {
    const double most = best->rule.threshold > 0 ? best->rule.threshold : 2 * sizes.largest;
    best = best_among(steps_of(best->rule, &SignalRule::exit_threshold, most), may_decline);
  }
  const bool are_rare = sizes.peaks > std::sqrt(kLeastRareKurtosis) * sizes.whole;
  if (are_rare && may_decline && !is_linear &&
      (chooses_exit || settings.exit_threshold == "rare")) {
    std::vector<SignalRule> rules =
        steps_of(rule, &SignalRule::threshold, kMostShareOfPeaks * sizes.peaks);
    for (SignalRule& one : rules) one.exit_threshold = one.threshold;
    // By return, holding all the time would win wherever the market happened to move.
    const std::optional<BestRule> closing = best_among(rules, true, by_sharpe);
    if (closing && (!best || closing->measures.sharpe > best->measures.sharpe)) best = closing;
  }
  if (best) return *best;
  rule.threshold = kNeverTrades;
  return {rule, trade_each(market_data, signals, {&rule, 1}, threads)[0]};
}

}  // namespace lockstep
