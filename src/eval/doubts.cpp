#include <fmt/format.h>

#include "lockstep/core/text.hpp"
#include "lockstep/data/price_limits.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/eval/stale_prices.hpp"
#include "lockstep/eval/verdict.hpp"

namespace lockstep {
namespace {

/// The highest yearly rate that cash is taken to have earned, where none is given.
constexpr double kHighestCashRate = 0.06;
constexpr double kMostShareOfSplits = 0.2;
constexpr int kFewestRoundTrips = 30;
constexpr int kPeriods = 10;
constexpr std::size_t kSymbolsOfAPanel = 10;
constexpr double kLeastShareEnded = 0.01;

using Doubts = std::vector<Doubt>;

void add_doubt(Doubts& doubts, const char* name, double figure, std::string sentence) {
  doubts.push_back({name, figure, std::move(sentence)});
}

/// A gain rests on splits where they give much of its alpha, or all of its significance. The
/// benchmark's splits count too, since a model may gain by avoiding them.
void doubt_splits(Doubts& doubts, const AccountScores& scores, const Ledger& ledger, int threads) {
  const Comparison& whole = ledger.whole;
  if (whole.split_gains.empty() || scores.alpha <= 0) return;
  Comparison without;
  for (std::size_t i = 0; const auto& [own, held] : whole.growths) {
    const auto found = whole.split_gains.find(i++);
    const std::array gains =
        found != whole.split_gains.end() ? found->second : std::array<double, 2>{};
    without.add({.growth = own - gains[0]}, {.growth = held - gains[1]});
  }
  const AccountScores rest(without, ledger.bars_per_year(), false, threads);
  const auto is_lost = [&](Interval SharpeIntervals::* interval) {
    return (scores.intervals.*interval).low > 0 && (rest.intervals.*interval).low <= 0;
  };
  const double share = 1 - rest.alpha / scores.alpha;
  if (!(share > kMostShareOfSplits && scores.intervals.alpha.low > 0) &&
      !is_lost(&SharpeIntervals::alpha) && !is_lost(&SharpeIntervals::own))
    return;
  add_doubt(doubts, "splits", share,
            fmt::format("Prices jump in {} of its bars as they do at a split that was not adjusted "
                        "for. Without those jumps its alpha is {:+.1f}% a year, and not {:+.1f}%.",
                        whole.split_gains.size(), 100 * rest.alpha, 100 * scores.alpha));
}

void doubt_price_limits(Doubts& doubts, const MarketSettings& market, const Dataset& data) {
  const std::optional<double> limit = data.prices() == Prices::kCloses && !market.price_limit
                                          ? find_price_limit(data)
                                          : std::nullopt;
  if (!limit) return;
  add_doubt(doubts, "price_limits", *limit,
            fmt::format("Returns pile up at {:.3g}%, with almost none beyond, as they do at an "
                        "exchange's price limit. Closes alone do not show whether an order could "
                        "fill there; --price-limit {:.3g} says that it could not.",
                        100 * *limit, *limit));
}

/// What an account invests beyond its beta earns the cash rate with no skill, as a money-market
/// fund does.
void doubt_interest(Doubts& doubts, const AccountScores& scores, const MarketSettings& market) {
  const double low = scores.intervals.alpha.low;
  const double invested = scores.own.net_exposure - scores.own.beta;
  if (!market.tables->cash_rates.empty() || market.margined || low <= kLeastAlpha ||
      low > kHighestCashRate * invested)
    return;
  add_doubt(doubts, "interest", low,
            fmt::format(
                "Its alpha may be as low as {:.1f}% a year, which interest alone could give, since "
                "its net exposure is {:.2f} above its beta; --cash-rate says what cash earned.",
                100 * low, invested));
}

void doubt_terms(Doubts& doubts, const AccountScores& scores, const Ledger& ledger) {
  const double sharpe = scores.own.sharpe;
  for (const auto& [name, scenario, terms] :
       {std::tuple("passive_fills", kMarketOrders,
                   "It leans on passive fills: with market orders only,"),
        {"costs", kDoubleCosts, "It leans on low costs: at double costs,"},
        {"delay", kOneBarLate, "It leans on speed: one bar late,"}}) {
    if (const double other = ledger.sharpe_under(scenario); sharpe > 0 && other < sharpe / 2)
      add_doubt(
          doubts, name, other,
          fmt::format("{} its Sharpe ratio falls from {:.2f} to {:.2f}.", terms, sharpe, other));
  }
}

void doubt_breadth(Doubts& doubts, const Measures& test, const Growths& growths) {
  if (const std::int64_t trips = test.round_trips; trips < kFewestRoundTrips)
    add_doubt(doubts, "few_trades", static_cast<double>(trips),
              fmt::format("It made {} round trip{}, and fewer than {} say little.", trips,
                          trips == 1 ? "" : "s", kFewestRoundTrips));
  std::array<double, kPeriods> logs{};
  for (std::size_t i = 0; const auto& [own, held] : growths)
    logs.at(i++ * kPeriods / growths.size()) += log_growth(own);
  if (const double share = ratio(std::ranges::max(logs), test.log_return_over_cash()); share > 0.5)
    add_doubt(
        doubts, "one_period", share,
        fmt::format("One tenth of the test's time gave {:.0f}% of its log return.", 100 * share));
}

void doubt_survivors(Doubts& doubts, const Dataset& data) {
  if (data.symbols().size() < kSymbolsOfAPanel || !data.has_time()) return;
  const std::int64_t last = data.calendar().last_time();
  std::int64_t first = last;
  double ended = 0;
  for (const auto& [name, rows] : data.symbols()) {
    first = std::min(first, data.times({rows.begin, rows.begin + 1})[0]);
    ended += data.times({rows.end - 1, rows.end})[0] < last - kWeek ? 1 : 0;
  }
  const double share = ended / static_cast<double>(data.symbols().size());
  const double years = static_cast<double>(last - first) / kYear;
  if (years <= 1 || share >= kLeastShareEnded) return;
  add_doubt(doubts, "survivors", share,
            fmt::format("In {:.1f} years, {} of the {} symbols came to an end. If they were picked "
                        "from those that trade today, the failures are missing.",
                        years, ended, data.symbols().size()));
}

}  // namespace

std::optional<Doubt> doubt_of_leaks(std::vector<Leak> leaks) {
  std::erase_if(leaks, [](const Leak& leak) { return leak.is_trusted; });
  if (leaks.empty()) return std::nullopt;
  std::vector<std::string> others;
  for (const Leak& leak : std::span(leaks).subspan(1)) others.push_back(quote(leak.feature));
  return Doubt{
      "leak", leaks[0].rounded_correlation(),
      fmt::format("The feature {} seems to see the future: {}{}.", quote(leaks[0].feature),
                  leaks[0].evidence, others.empty() ? "" : "; likewise " + first_few(others))};
}

Doubts find_doubts(const AccountScores& scores, const Ledger& ledger, const Dataset& data,
                   const LeakCheck& leaks, int threads) {
  Doubts doubts;
  for (const std::optional<Doubt>& doubt :
       {doubt_of_leaks(leaks.leaks), doubt_of_stale_prices(scores, ledger, data)}) {
    if (doubt) doubts.push_back(*doubt);
  }
  doubt_splits(doubts, scores, ledger, threads);
  doubt_price_limits(doubts, ledger.market, data);
  doubt_interest(doubts, scores, ledger.market);
  doubt_terms(doubts, scores, ledger);
  doubt_breadth(doubts, scores.own, ledger.whole.growths);
  doubt_survivors(doubts, data);
  return doubts;
}

}  // namespace lockstep
