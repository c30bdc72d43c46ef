#include "lockstep/eval/verdict.hpp"

#include <fmt/format.h>

namespace lockstep {
namespace {

/// With fewer bars than this, the bootstrap has too few blocks to mean anything.
constexpr int kFewestBars = 50;
constexpr double kNearlyAlways = 0.9;

class Judge {
 public:
  Judge(const AccountScores& scores, const Doubt* grave, const Luck* luck)
      : scores_(scores),
        is_against_cash_(benchmark_of(scores.own) == Benchmark::kCash),
        grave_doubt_(grave),
        luck_(luck) {}

  [[nodiscard]] bool beats_luck() const { return passes_bootstrap() && passes_surrogates(); }
  [[nodiscard]] bool beats_holding() const {
    return can_tell() && !is_ruined() && scores_.intervals.over_market.low > 0;
  }
  [[nodiscard]] bool has_skill() const {
    return beats_luck() && (beats_holding() || is_against_cash_);
  }

  [[nodiscard]] std::string sentence() const {
    if (grave_doubt_ != nullptr)
      return fmt::format("The result cannot be trusted. {} Taken at face value, {}.",
                         grave_doubt_->sentence, sharpe_text());
    if (scores_.own.trades == 0)
      return "The model made no trades on the unseen bars, so there is no result to tell from luck "
             "or from holding.";
    if (is_ruined())
      return fmt::format(
          "The account is ruined: it lost {:.0f}% of its equity, whatever its other measures say.",
          -100 * scores_.own.total_return);
    if (scores_.own.bars < kFewestBars)
      return fmt::format(
          "{} unseen bars are too few to tell the result from luck, or from simply holding.",
          scores_.own.bars);
    if (scores_.benchmark == Benchmark::kCash)
      return fmt::format("{}: against cash, {}.{}{}", luck_text(), sharpe_text(),
                         missing_alpha_text(), surrogates_text());
    return fmt::format(
        "{}{}, and {}: {}, and that of holding is {:.2f}.{}{}{}", long_text(), luck_text(),
        holding_text(), sharpe_text(), scores_.held.sharpe, missing_alpha_text(),
        has_skill() && !beats_holding()
            ? " Its net exposure is under half of the gross, so it need not beat holding."
            : "",
        surrogates_text());
  }

 private:
  [[nodiscard]] bool is_ruined() const { return 1 + scores_.own.total_return <= kRuin; }

  [[nodiscard]] bool can_tell() const {
    return scores_.own.trades > 0 && scores_.own.bars >= kFewestBars && grave_doubt_ == nullptr;
  }
  // An account that is ruined in one bar may still have a high mean return.
  [[nodiscard]] bool has_gained() const { return scores_.own.log_return_over_cash() > 0; }

  // A rising market gives any long position a Sharpe ratio, but no alpha.
  [[nodiscard]] bool passes_bootstrap() const {
    return can_tell() && has_gained() && scores_.intervals.own.low > 0 &&
           scores_.intervals.alpha.low > kLeastAlpha;
  }
  [[nodiscard]] bool passes_surrogates() const {
    return luck_ == nullptr || luck_->is_significant();
  }

  [[nodiscard]] std::string sharpe_text() const {
    return fmt::format("its Sharpe ratio on unseen bars is {:.2f} (95% interval {:.2f} to {:.2f})",
                       scores_.own.sharpe, scores_.intervals.own.low, scores_.intervals.own.high);
  }

  [[nodiscard]] std::string alpha_text() const {
    return fmt::format(
        "its alpha over holding is {:+.1f}% a year (95% interval {:+.1f}% to {:+.1f}%)",
        100 * scores_.alpha, 100 * scores_.intervals.alpha.low, 100 * scores_.intervals.alpha.high);
  }

  [[nodiscard]] std::string long_text() const {
    if (scores_.long_share < kNearlyAlways) return "";
    return fmt::format(
        "The model is long in {:.0f}% of the bars, so it mostly holds the market: {}. ",
        100 * scores_.long_share, alpha_text());
  }

  /// Says why a Sharpe ratio that is clearly above 0 is not enough.
  [[nodiscard]] std::string missing_alpha_text() const {
    if (scores_.long_share >= kNearlyAlways || scores_.intervals.own.low <= 0 ||
        scores_.intervals.alpha.low > kLeastAlpha)
      return "";
    return fmt::format(" The market's own move may explain it: {}.", alpha_text());
  }

  [[nodiscard]] const char* luck_text() const {
    if (beats_luck()) return "The result is better than luck explains";
    if (scores_.intervals.own.high >= 0) return "The result cannot be told from luck";
    return scores_.own.total_return > 0
               ? "The model earns less than cash, by more than luck explains"
               : "The model loses money, by more than luck explains";
  }

  [[nodiscard]] const char* holding_text() const {
    if (beats_holding())
      return beats_luck() ? "it is better than simply holding"
                          : "yet it is better than simply holding";
    return scores_.intervals.over_market.high < 0 ? "it is worse than simply holding"
                                                  : "it cannot be told from simply holding";
  }

  [[nodiscard]] std::string surrogates_text() const {
    if (luck_ == nullptr) return "";
    const int all = luck_->surrogates;
    const std::optional<double> p_value = luck_->p_value;
    if (!p_value)
      return fmt::format(" Only {} of its {} surrogates are done; --resume goes on.",
                         luck_->sharpes.size(), all);
    return fmt::format(
        " On {} of {} surrogate markets with no edge, the same study did as well (p = {:.3g}).{}",
        luck_->as_good, all, *p_value,
        all < kFewestSurrogates
            ? fmt::format(" Fewer than {} can never reach {}.", kFewestSurrogates, kSignificance)
            : "");
  }

  const AccountScores& scores_;
  bool is_against_cash_;
  const Doubt* grave_doubt_;
  const Luck* luck_;
};

}  // namespace

Luck::Luck(double real_sharpe, std::vector<double> done, int all)
    : surrogates(all),
      as_good(std::ranges::count_if(done, [&](double one) { return one >= real_sharpe; })),
      sharpes(std::move(done)) {
  if (std::ssize(sharpes) == all) p_value = static_cast<double>(1 + as_good) / (1 + all);
}

const Doubt* grave_doubt(std::span<const Doubt> doubts) {
  constexpr std::array kGrave{"leak", "stale_prices", "splits", "price_limits", "interest"};
  const bool is_grave = !doubts.empty() && std::ranges::count(kGrave, doubts[0].name) > 0;
  return is_grave ? doubts.data() : nullptr;
}

Verdict verdict_on(const AccountScores& scores, std::span<const Doubt> doubts,
                   const std::optional<Luck>& luck) {
  const Judge judge(scores, grave_doubt(doubts), luck ? &*luck : nullptr);
  return {judge.has_skill(), judge.beats_luck(), judge.beats_holding(), benchmark_of(scores.own),
          judge.sentence()};
}

}  // namespace lockstep
