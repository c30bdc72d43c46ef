// The sentences under a summary's tables.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include "lockstep/market/labels.hpp"
#include "lockstep/report/score_tables.hpp"

namespace lockstep {
namespace {

using Remarks = std::vector<std::string>;

std::string divergence_text(std::span<const TrainingSummary::Divergence> members) {
  return fmt::format(
      "Models that diverged, whose trials were not chosen: {}. The first is seed {} of fold {}, "
      "with {}.",
      members.size(), members[0].seed, members[0].fold, settings_text(members[0].settings));
}

std::string costs_text(const Metrics& costs) {
  const auto points = [&](const char* key) { return kBasisPoints * metric(costs, key); };
  return fmt::format(
      "Costs: fees {:g} bp (maker {:g}), spread {:g} bp, impact {:g} bp, stop slippage {:g} bp, "
      "borrowing {:g}% a year.",
      points("fee"), points("maker_fee"), points("spread"), points("impact"),
      points("stop_slippage"), points("borrow_rate") / 100);
}

/// The portfolio that was traded, or null where no account held weights.
const PortfolioSettings* weights_of(const Summary& summary) {
  const std::optional<PortfolioSettings>& portfolio = summary.market.portfolio;
  return portfolio && portfolio->kind().sets_weights() ? &*portfolio : nullptr;
}

std::string portfolio_text(const PortfolioSettings& portfolio) {
  const std::string& every = portfolio.rebalance;
  const std::string when = every.ends_with("-end")
                               ? "at each " + every.substr(0, every.find('-')) + "'s end"
                           : !parse_integer(every) ? "each " + every
                           : every == "1"          ? "at every bar"
                                                   : fmt::format("every {} bars", every);
  if (portfolio.kind().signals == SignalUse::kWeight)
    return fmt::format("One account takes the signals as its weights, {}.", when);
  if (const std::string& neutral = portfolio.optimiser.neutral; portfolio.kind().optimises())
    return fmt::format(
        "One account takes the weights with the best expected return after risk and costs, within "
        "a leverage of {:g}{}, {}.",
        portfolio.leverage, neutral.empty() ? "" : " and neutral to " + quote(neutral), when);
  if (portfolio.kind().allocates())
    return fmt::format(
        "One account moves towards the allocator's targets by the rule that it has learnt, within "
        "a leverage of {:g}, {}.",
        portfolio.leverage, when);
  const auto [top, is_share] = portfolio.top;
  const std::string count = is_share ? fmt::format("{:g}%", 100 * top) : fmt::format("{:g}", top);
  return fmt::format(
      "One account is long the highest {} of the symbols{}, with {} weights{}, and rebalances {}.",
      count, portfolio.kind().is_neutral ? " and short as many of the lowest" : "",
      portfolio.weighting,
      portfolio.leverage != 1 && !portfolio.target_volatility
          ? fmt::format(" at a leverage of {:g}", portfolio.leverage)
          : "",
      when);
}

void add_result(Remarks& remarks, const Summary& summary, const Verdict& verdict) {
  const Metrics& test = summary.evaluation.result.test;
  const auto figure = [&](const char* key) { return metric(test, key); };
  if (has_metric(test, "rank_ic")) {
    remarks.push_back(fmt::format("Rank IC {:.4f} (ICIR {:.2f}), IC {:.4f} (ICIR {:.2f}).",
                                  figure("rank_ic"), figure("rank_icir"), figure("ic"),
                                  figure("icir")));
  }
  if (weights_of(summary) != nullptr) {
    remarks.push_back(
        fmt::format("Excess return over {}: {:+.1f}% a year, with an information ratio of {:.2f}.",
                    verdict.against == Benchmark::kCash ? "cash" : "buy-and-hold",
                    100 * figure("excess_return"), figure("information_ratio")));
  }
  if (figure("unfilled") > 0) {
    remarks.push_back(
        fmt::format("{:.0f} orders could not fill at once, for want of a bar, of volume or of "
                    "room, or at a price limit. Each waited until a later one replaced it.",
                    figure("unfilled")));
  }
}

void add_risk(Remarks& remarks, const Summary& summary, const PortfolioSettings& portfolio) {
  const Metrics& test = summary.evaluation.result.test;
  const auto percent = [](const Metrics& all, const char* key) { return 100 * metric(all, key); };
  if (metric(test, "expected_volatility") > 0)
    remarks.push_back(fmt::format(
        "Volatility: {:.1f}% a year, where the risk model expected {:.1f}%{}.",
        percent(test, "volatility"), percent(test, "expected_volatility"),
        portfolio.target_volatility
            ? fmt::format(" and the target is {:g}%", 100 * *portfolio.target_volatility)
            : ""));
  if (const std::string sentence = leverage_sentence(test); !sentence.empty())
    remarks.push_back(sentence);
  if (const double count = metric(test, "under_target"); count > 0)
    remarks.push_back(fmt::format(
        "At {:.0f} of {:.0f} rebalances the book stayed under its volatility target, for want of a "
        "forecast, or of room within limits such as --max-weight and --net.",
        count, metric(test, "rebalances")));
  if (const double count = metric(test, "missed_limits"); count > 0)
    remarks.push_back(
        fmt::format("At {:.0f} of {:.0f} rebalances the limits could not all be met, and the book "
                    "came as near as it could.",
                    count, metric(test, "rebalances")));
  if (const Metrics& parts = summary.evaluation.attribution;
      !parts.empty() && metric(test, "trades") > 0)
    remarks.push_back(
        fmt::format("Of the return, the market gave {:+.1f} points, groups {:+.1f}, the symbols' "
                    "own moves {:+.1f}, costs {:+.1f} and cash {:+.1f}.",
                    percent(parts, "market"), percent(parts, "groups"), percent(parts, "symbols"),
                    percent(parts, "costs"), percent(parts, "cash")));
  std::vector<int> idle;
  for (const FoldSummary& fold : summary.by_fold) {
    const std::vector<SignalRule>& rules = fold.models.calibrations;
    if (!rules.empty() && mean_calibration(rules).confidence == 0) idle.push_back(fold.fold);
  }
  if (!idle.empty())
    remarks.push_back(fmt::format(
        "Validation showed no edge{}.{}",
        summary.folds() > 1
            ? fmt::format(" in fold{} {}", idle.size() > 1 ? "s" : "", fmt::join(idle, ", "))
            : "",
        portfolio.target_volatility && portfolio.kind().optimises()
            ? ""
            : " No bet was made on those predictions."));
  if (portfolio.kind().optimises() && !summary.training && metric(test, "trades") == 0)
    remarks.emplace_back(
        "The optimiser bets only once the signals have shown an edge, and only where that "
        "outweighs the costs and the limits leave room.");
}

void add_trust(Remarks& remarks, const LeakCheck& check) {
  if (check.trusted.empty()) return;
  std::vector<std::string> names;
  for (const std::string& name : check.trusted) names.push_back(quote(name));
  remarks.push_back(fmt::format(
      "By --trust-features, the verdict takes on trust that these see no later bars: {}.",
      first_few(names)));
  if (const auto leak = std::ranges::find_if(check.leaks, &Leak::is_trusted);
      leak != check.leaks.end())
    remarks.push_back(
        fmt::format("That overrules a finding on {}: {}.", quote(leak->feature), leak->evidence));
}

void add_study(Remarks& remarks, const Summary& summary, const TrainingSummary& training) {
  if (training.trials > 0) {
    remarks.push_back(
        fmt::format("Folds: {}. Trials in each, compared on validation alone: {}. Seeds, {}: {}.",
                    training.folds, training.trials,
                    weights_of(summary) != nullptr ? "whose mean prediction is traded"
                                                   : "which start with equal money",
                    training.seeds));
  }
  if (training.refit.value_or(false))
    remarks.emplace_back("The chosen models were refitted on training and validation together.");
  if (!training.diverged.empty()) remarks.push_back(divergence_text(training.diverged));
  for (const auto& [name, spread] : summary.evaluation.seed_spread()) {
    if (name != "sharpe") continue;
    remarks.push_back(fmt::format(
        "The seeds' Sharpe ratios run from {:.2f} to {:.2f}, with a deviation of {:.2f}.",
        metric(spread, "least"), metric(spread, "most"), metric(spread, "deviation")));
  }
}

void add_account_rules(Remarks& remarks, const MarketSummary& market) {
  if (const double fee = metric(market.costs, "sell_fee"); fee > 0)
    remarks.push_back(fmt::format("A sale pays {:g} bp more.", kBasisPoints * fee));
  if (!market.cash_rate.empty())
    remarks.push_back(fmt::format(
        "Cash earns {}, and the ratios and alpha are over that.",
        market.cash_rate == "file" ? "the rates of a file" : market.cash_rate + " a year"));
  if (market.margined) remarks.emplace_back("Positions use no cash and pay no borrowing.");
  if (const double limit = metric(market.costs, "price_limit"); limit > 0)
    remarks.push_back(fmt::format("Nothing fills against a price limit of {:g}%.", 100 * limit));
  if (market.no_same_day_sale)
    remarks.emplace_back("Shares are not sold on the date that they were bought.");
}

void add_terms(Remarks& remarks, const Summary& summary) {
  const Metrics& costs = summary.market.costs;
  if (const PortfolioSettings* portfolio = weights_of(summary))
    remarks.push_back((summary.trials() > 1 && summary.folds() > 1 ? "In the last fold: " : "") +
                      portfolio_text(*portfolio));
  if (const std::string& symbol = summary.market.benchmark; !symbol.empty())
    remarks.push_back(fmt::format("Buy-and-hold is of {} alone.", quote(symbol)));
  if (summary.market.benchmark.empty() && weights_of(summary) != nullptr && summary.in_effect)
    remarks.push_back(fmt::format(
        "Buy-and-hold is of the eligible symbols in {}, rebalanced each month.",
        weights_of(summary)->benchmark_weights.empty() ? "equal weights"
                                                       : "the weights of --benchmark-weights"));
  remarks.push_back(costs_text(costs));
  add_account_rules(remarks, summary.market);
  if (const double count = metric(costs, "symbols_with_own_costs"); count > 0)
    remarks.push_back(fmt::format("Symbols with costs of their own: {:.0f}.", count));
  if (has_metric(costs, "capital")) {
    remarks.push_back(
        fmt::format("Each window starts with {:.12g}, and takes at most {:g}% of a bar's volume.",
                    metric(costs, "capital"), 100 * metric(costs, "max_participation")));
  }
}

}  // namespace

std::string leverage_sentence(const Metrics& test) {
  if (!(2 * metric(test, "held_down") > metric(test, "rebalances"))) return "";
  return fmt::format(
      "--leverage held the volatility under its target at {:.0f} of {:.0f} rebalances; the target "
      "needs a leverage of {:.1f}.",
      metric(test, "held_down"), metric(test, "rebalances"),
      std::ceil(10 * metric(test, "leverage_needed")) / 10);
}

std::vector<std::string> doubt_sentences(const Evaluation& evaluation) {
  std::vector<std::string> sentences;
  for (const Doubt& doubt : evaluation.doubts) {
    if (evaluation.verdict &&
        evaluation.verdict->sentence.find(doubt.sentence) == std::string::npos)
      sentences.push_back(doubt.sentence);
  }
  return sentences;
}

std::vector<std::string> remarks_on(const Summary& summary) {
  const Evaluation& evaluation = summary.evaluation;
  Remarks remarks;
  if (evaluation.verdict && !evaluation.result.test.empty())
    add_result(remarks, summary, *evaluation.verdict);
  if (const PortfolioSettings* portfolio = weights_of(summary))
    add_risk(remarks, summary, *portfolio);
  add_trust(remarks, evaluation.leaks);
  if (summary.algo == "signals")
    remarks.emplace_back(
        "The verdict takes on trust that each signal was made without sight of later bars.");
  if (summary.training) add_study(remarks, summary, *summary.training);
  if (!evaluation.trained_on.empty()) {
    remarks.push_back(
        fmt::format("The test leaves out {:.0f} bars that lie in the period that the model was "
                    "trained or chosen on. Its result there proves nothing.",
                    metric(evaluation.trained_on, "bars")));
  }
  if (!summary.market.costs.empty()) add_terms(remarks, summary);
  if (summary.market.fill == "close")
    remarks.push_back(
        std::string(summary.closes_only ? "The data has closes only, so orders" : "Orders") +
        " fill at the close of the bar after their decision.");
  if (summary.market.fill == "deciding-close")
    remarks.emplace_back(
        "Orders fill at the close that they were decided on. That flatters short-term reversal.");
  return remarks;
}

}  // namespace lockstep
