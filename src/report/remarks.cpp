// The sentences under a summary's tables.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/core/text.hpp"
#include "lockstep/market/labels.hpp"
#include "lockstep/report/score_tables.hpp"

namespace lockstep {
namespace {

using Remarks = std::vector<std::string>;

std::string divergence_text(const Json& members) {
  const Json& first = members.at(0);
  return fmt::format(
      "Models that diverged, whose trials were not chosen: {}. The first is seed {} of fold {}, "
      "with {}.",
      members.size(), first.at("seed").dump(), first.at("fold").dump(),
      settings_text(first.at("settings")));
}

std::string costs_text(const Json& costs) {
  const auto points = [&](const char* key) { return kBasisPoints * costs.at(key).get<double>(); };
  return fmt::format(
      "Costs: fees {:g} bp (maker {:g}), spread {:g} bp, impact {:g} bp, stop slippage {:g} bp, "
      "borrowing {:g}% a year.",
      points("fee"), points("maker_fee"), points("spread"), points("impact"),
      points("stop_slippage"), points("borrow_rate") / 100);
}

bool has_one_account(const Json& summary) {
  return has(summary, "portfolio") && summary.at("portfolio").at("kind") != "separate";
}

std::string portfolio_text(const Json& portfolio) {
  const Json& every = portfolio.at("rebalance");
  const std::string when = every.is_string() ? "each " + every.get<std::string>()
                           : every == 1      ? "at every bar"
                                             : fmt::format("every {} bars", every.dump());
  if (portfolio.at("kind") == "weights")
    return fmt::format("One account takes the signals as its weights, {}.", when);
  const double top = portfolio.at("top");
  const std::string count = top < 1 ? fmt::format("{:g}%", 100 * top) : fmt::format("{:g}", top);
  return fmt::format(
      "One account is long the highest {} of the symbols{}, with {} weights, and rebalances {}.",
      count, portfolio.at("kind") == "top" ? "" : " and short as many of the lowest",
      portfolio.at("weighting").get<std::string>(), when);
}

void add_result(Remarks& remarks, const Json& summary) {
  const Json& test = summary.at("test");
  const auto figure = [&](const char* key) { return test.at(key).get<double>(); };
  if (has(test, "rank_ic")) {
    remarks.push_back(fmt::format("Rank IC {:.4f} (ICIR {:.2f}), IC {:.4f} (ICIR {:.2f}).",
                                  figure("rank_ic"), figure("rank_icir"), figure("ic"),
                                  figure("icir")));
  }
  if (has_one_account(summary)) {
    remarks.push_back(
        fmt::format("Excess return over {}: {:+.1f}% a year, with an information ratio of {:.2f}.",
                    summary.at("verdict").at("against") == "cash" ? "cash" : "buy-and-hold",
                    100 * figure("excess_return"), figure("information_ratio")));
  }
  if (test.value("unfilled", 0) > 0) {
    remarks.push_back(
        fmt::format("{} orders found no bar, or too little volume, to fill in at once. Each waited "
                    "until a later one replaced it.",
                    test.at("unfilled").dump()));
  }
}

void add_trust(Remarks& remarks, const Json& summary) {
  std::vector<std::string> names;
  for (const Json& name : summary.value("trusted_features", Json::array()))
    names.push_back(quote(name.get<std::string>()));
  if (names.empty()) return;
  remarks.push_back(fmt::format(
      "By --trust-features, the verdict takes on trust that these see no later bars: {}.",
      first_few(names)));
  for (const Json& leak : summary.at("leaks")) {
    if (!leak.at("trusted")) continue;
    remarks.push_back(fmt::format("That overrules a finding on {}: {}.",
                                  quote(leak.at("feature").get<std::string>()),
                                  leak.at("evidence").get<std::string>()));
    break;
  }
}

void add_terms(Remarks& remarks, const Json& summary) {
  const Json& costs = summary.at("costs");
  if (has_one_account(summary))
    remarks.push_back((summary.value("trials", 1) > 1 && summary.value("folds", 1) > 1
                           ? "In the last fold: "
                           : "") +
                      portfolio_text(summary.at("portfolio")));
  if (has(summary, "benchmark"))
    remarks.push_back(fmt::format("Buy-and-hold is of {} alone.",
                                  quote(summary.at("benchmark").get<std::string>())));
  remarks.push_back(costs_text(costs));
  if (costs.value("symbols_with_own_costs", 0) > 0)
    remarks.push_back(fmt::format("Symbols with costs of their own: {}.",
                                  costs.at("symbols_with_own_costs").dump()));
  if (has(costs, "capital")) {
    remarks.push_back(fmt::format(
        "Each window starts with {:.12g}, and takes at most {:g}% of a bar's volume.",
        costs.at("capital").get<double>(), 100 * costs.at("max_participation").get<double>()));
  }
}

}  // namespace

std::vector<std::string> doubt_sentences(const Json& summary) {
  std::vector<std::string> sentences;
  for (const Json& doubt : summary.value("doubts", Json::array())) {
    const std::string sentence = doubt.at("sentence");
    if (summary.at("verdict").at("sentence").get<std::string>().find(sentence) == std::string::npos)
      sentences.push_back(sentence);
  }
  return sentences;
}

std::vector<std::string> remarks_on(const Json& summary) {
  Remarks remarks;
  if (has(summary, "verdict")) add_result(remarks, summary);
  add_trust(remarks, summary);
  if (summary.at("algo") == "signals")
    remarks.emplace_back(
        "The verdict takes on trust that each signal was made without sight of later bars.");
  if (has(summary, "trials")) {
    remarks.push_back(
        fmt::format("Folds: {}. Trials in each, compared on validation alone: {}. Seeds, {}: {}.",
                    summary.at("folds").dump(), summary.at("trials").dump(),
                    has_one_account(summary) ? "whose mean prediction is traded"
                                             : "which start with equal money",
                    summary.at("seeds").dump()));
  }
  if (summary.value("refit", false))
    remarks.emplace_back(
        "The models that were tested were refitted on training and validation together.");
  if (has(summary, "diverged")) remarks.push_back(divergence_text(summary.at("diverged")));
  if (has(summary, "seed_spread") && has(summary.at("seed_spread"), "sharpe")) {
    const auto figure = [&](const char* key) {
      return summary.at("seed_spread").at("sharpe").at(key).get<double>();
    };
    remarks.push_back(fmt::format(
        "The seeds' Sharpe ratios run from {:.2f} to {:.2f}, with a deviation of {:.2f}.",
        figure("least"), figure("most"), figure("deviation")));
  }
  if (has(summary, "trained_on")) {
    remarks.push_back(
        fmt::format("{} of these bars lie in the period that the model was trained or chosen on. "
                    "Its result there proves nothing.",
                    summary.at("trained_on").at("bars").dump()));
  }
  if (has(summary, "costs")) add_terms(remarks, summary);
  if (summary.value("closes_only", false)) {
    remarks.emplace_back(
        "The data has closes only, so orders fill at the close that they were decided on. That "
        "flatters short-term reversal.");
  }
  return remarks;
}

}  // namespace lockstep
