#include "lockstep/report/verdict.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace lockstep {
namespace {

/// Below this the bootstrap has too few blocks to mean anything.
constexpr int kFewestBars = 50;
constexpr double kNearlyAlways = 0.9;
/// A smaller alpha is the rounding of a model that only holds.
constexpr double kLeastAlpha = 1e-9;

class Judge {
 public:
  Judge(const Json& pair, Benchmark benchmark, const Json& summary)
      : pair_(pair),
        is_against_cash_(benchmark == Benchmark::kCash),
        grave_doubt_(grave_doubt(summary)),
        luck_(summary.value("luck", Json())) {}

  [[nodiscard]] bool beats_luck() const { return passes_bootstrap() && passes_surrogates(); }
  [[nodiscard]] bool beats_holding() const {
    return can_tell() && figure("sharpe_over_holding_low") > 0;
  }
  [[nodiscard]] bool has_skill() const {
    return beats_luck() && (beats_holding() || is_against_cash_);
  }

  [[nodiscard]] std::string sentence() const {
    if (grave_doubt_ != nullptr)
      return fmt::format("The result cannot be trusted. {} Taken at face value, {}.",
                         grave_doubt_->at("sentence").get<std::string>(), sharpe_text());
    if (figure("trades") == 0)
      return "The model made no trades on the unseen bars, so there is no result to tell from luck "
             "or from holding.";
    if (figure("bars") < kFewestBars)
      return fmt::format(
          "{} unseen bars are too few to tell the result from luck, or from simply holding.",
          figure("bars"));
    if (is_against_cash_)
      return fmt::format("{}: against cash, {}.{}", luck_text(), sharpe_text(), surrogates_text());
    return fmt::format("{}{}, and {}: {}, and that of holding is {:.2f}.{}{}", long_text(),
                       luck_text(), holding_text(), sharpe_text(),
                       pair_.at("buy_and_hold").at("sharpe").get<double>(), missing_alpha_text(),
                       surrogates_text());
  }

 private:
  [[nodiscard]] double figure(const char* key) const { return pair_.at("test").at(key); }
  [[nodiscard]] bool can_tell() const {
    return figure("trades") > 0 && figure("bars") >= kFewestBars && grave_doubt_ == nullptr;
  }
  // A rising market gives any long position a Sharpe ratio, but no alpha.
  [[nodiscard]] bool passes_bootstrap() const {
    return can_tell() && figure("sharpe_low") > 0 &&
           (is_against_cash_ || figure("alpha_low") > kLeastAlpha);
  }
  [[nodiscard]] bool passes_surrogates() const {
    return luck_.is_null() || (has(luck_, "p_value") && luck_.at("p_value") <= kSignificance);
  }

  [[nodiscard]] std::string sharpe_text() const {
    return fmt::format("its Sharpe ratio on unseen bars is {:.2f} (95% interval {:.2f} to {:.2f})",
                       figure("sharpe"), figure("sharpe_low"), figure("sharpe_high"));
  }

  [[nodiscard]] std::string alpha_text() const {
    return fmt::format(
        "its alpha over holding is {:+.1f}% a year (95% interval {:+.1f}% to {:+.1f}%)",
        100 * figure("alpha"), 100 * figure("alpha_low"), 100 * figure("alpha_high"));
  }

  [[nodiscard]] std::string long_text() const {
    if (figure("long_share") < kNearlyAlways) return "";
    return fmt::format(
        "The model is long in {:.0f}% of the bars, so it mostly holds the market: {}. ",
        100 * figure("long_share"), alpha_text());
  }

  /// Says why a Sharpe ratio that is clearly above 0 is not enough.
  [[nodiscard]] std::string missing_alpha_text() const {
    if (figure("long_share") >= kNearlyAlways || figure("sharpe_low") <= 0 || passes_bootstrap())
      return "";
    return fmt::format(" The market's own move may explain it: {}.", alpha_text());
  }

  [[nodiscard]] const char* luck_text() const {
    if (beats_luck()) return "The result is better than luck explains";
    return figure("sharpe_high") < 0 ? "The model loses money, by more than luck explains"
                                     : "The result cannot be told from luck";
  }

  [[nodiscard]] const char* holding_text() const {
    if (beats_holding())
      return beats_luck() ? "it is better than simply holding"
                          : "yet it is better than simply holding";
    return figure("sharpe_over_holding_high") < 0 ? "it is worse than simply holding"
                                                  : "it cannot be told from simply holding";
  }

  [[nodiscard]] std::string surrogates_text() const {
    if (luck_.is_null()) return "";
    const int all = luck_.at("surrogates");
    if (!has(luck_, "p_value"))
      return fmt::format(" Only {} of its {} surrogates are done; --resume goes on.",
                         luck_.at("sharpes").size(), all);
    return fmt::format(
        " On {} of {} surrogate markets with no edge, the same study did as well (p = {:.3g}).{}",
        luck_.at("as_good").dump(), all, luck_.at("p_value").get<double>(),
        all < kFewestSurrogates
            ? fmt::format(" Fewer than {} can never reach {}.", kFewestSurrogates, kSignificance)
            : "");
  }

  const Json& pair_;
  bool is_against_cash_;
  const Json* grave_doubt_;
  Json luck_;
};

}  // namespace

const Json* grave_doubt(const Json& summary) {
  if (!has(summary, "doubts") || summary.at("doubts").empty()) return nullptr;
  const Json& first = summary.at("doubts").front();
  return first.at("name") == "leak" || first.at("name") == "stale_prices" ? &first : nullptr;
}

Json summarise_luck(const Json& summary, std::span<const double> sharpes, int surrogates) {
  const double real = summary.at("test").at("sharpe");
  const auto as_good = std::ranges::count_if(sharpes, [&](double one) { return one >= real; });
  return {{"surrogates", surrogates},
          {"as_good", as_good},
          {"p_value", std::ssize(sharpes) == surrogates
                          ? Json(static_cast<double>(1 + as_good) / (1 + surrogates))
                          : Json()},
          {"sharpes", std::vector(sharpes.begin(), sharpes.end())}};
}

Json verdict_on(const Json& pair, Benchmark benchmark, const Json& summary) {
  const Judge judge(pair, benchmark, summary);
  Json doubts = Json::array();
  for (const Json& doubt : summary.at("doubts")) doubts.push_back(doubt.at("name"));
  return {{"skill", judge.has_skill()},
          {"beats_luck", judge.beats_luck()},
          {"beats_holding", judge.beats_holding()},
          {"against", benchmark == Benchmark::kCash ? "cash" : "buy_and_hold"},
          {"doubts", doubts},
          {"sentence", judge.sentence()}};
}

}  // namespace lockstep
