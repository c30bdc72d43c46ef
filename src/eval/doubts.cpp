#include <fmt/format.h>

#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/eval/verdict.hpp"

namespace lockstep {
namespace {

constexpr double kMostShareOfReversal = 0.2;
constexpr double kMostShareContrarian = 0.4;
constexpr double kLeastShareLate = 0.25;
constexpr std::int64_t kRowsTriedForReversal = 1 << 18;
constexpr int kFewestRoundTrips = 30;
constexpr int kPeriods = 10;
constexpr std::size_t kSymbolsOfAPanel = 10;
constexpr double kLeastShareEnded = 0.01;

using Doubts = std::vector<Doubt>;

void add_doubt(Doubts& doubts, const char* name, double figure, std::string sentence) {
  doubts.push_back({name, figure, std::move(sentence)});
}

void doubt_leaks(Doubts& doubts, std::vector<Leak> leaks) {
  std::erase_if(leaks, [](const Leak& leak) { return leak.is_trusted; });
  if (leaks.empty()) return;
  std::vector<std::string> others;
  for (const Leak& leak : std::span(leaks).subspan(1)) others.push_back(quote(leak.feature));
  add_doubt(
      doubts, "leak", leaks[0].rounded_correlation(),
      fmt::format("The feature {} seems to see the future: {}{}.", quote(leaks[0].feature),
                  leaks[0].evidence, others.empty() ? "" : "; likewise " + first_few(others)));
}

/// The Sharpe ratio under other terms. It is NaN where they were not traded, and so fails any test.
double sharpe_under(const Ledger& ledger, Scenario scenario) {
  const RunningMeasures& running = ledger.scenarios.at(scenario);
  return running.bars() > 0 ? running.result(ledger.bars_per_year()).sharpe : NAN;
}

/// Whether the mean is above 0 by two standard errors.
bool is_clearly_positive(const RunningMean& values) {
  return values.mean_over_deviation() * std::sqrt(values.count) > 2;
}

/// Whether a close tends to give back some of the change before it, among the data's first rows.
bool closes_reverse(const Dataset& data) {
  RunningMean given_back;
  for (const SymbolRows& part : rows_at(data.parts(), {0, kRowsTriedForReversal})) {
    const std::vector<Bar> bars = data.bars(part.rows);
    for (std::size_t i = 2; i < bars.size(); ++i) {
      const double before = bars[i - 2].close - bars[i - 1].close;
      if (before != 0)
        given_back.add(std::copysign(1.0, before) * std::log(bars[i].close / bars[i - 1].close));
    }
  }
  return is_clearly_positive(given_back);
}

/// A model may tell a bid from an ask by more than the last change, such as by the bar's range.
/// Whatever it goes by, a bounce is over after one bar.
void doubt_fleeting_gain(Doubts& doubts, const AccountScores& scores, const Ledger& ledger,
                         const Dataset& data) {
  const double sharpe = scores.own.sharpe;
  const bool has_stale_fills = ledger.contrarian.squares > 0;
  if (!has_stale_fills || sharpe <= 0) return;
  const double late = sharpe_under(ledger, kOneBarLate);
  if (late >= kLeastShareLate * sharpe || !closes_reverse(data)) return;
  add_doubt(
      doubts, "stale_prices", 1 - std::max(late, 0.0) / sharpe,
      fmt::format("Orders fill at the close that decided them, or at an open copied from it. "
                  "These closes tend to reverse, and one bar late the Sharpe ratio is {:.2f}: "
                  "a bounce between bid and ask gives that, and cannot be traded.",
                  late));
}

void doubt_prices(Doubts& doubts, const AccountScores& scores, const Ledger& ledger,
                  const Dataset& data) {
  const RunningMean& reversal = ledger.reversal;
  const double gain = scores.alpha * reversal.count / ledger.bars_per_year() + scores.own.costs;
  const double share = ratio(reversal.sum, gain);
  // Any busy model meets some reversal by chance, so it must be clear, or be what the model seeks.
  const bool is_sought = ledger.contrarian.mean() * ledger.bars_per_year() >
                         kMostShareContrarian * scores.own.turnover;
  if (share <= kMostShareOfReversal || !(is_clearly_positive(reversal) || is_sought))
    return doubt_fleeting_gain(doubts, scores, ledger, data);
  add_doubt(
      doubts, "stale_prices", share,
      fmt::format("Orders fill at the close that decided them, or at an open copied from it, and "
                  "one-bar reversal from that price comes to {:.0f}% of the gain before costs: "
                  "a bounce between bid and ask gives that, and cannot be traded.",
                  100 * share));
}

void doubt_terms(Doubts& doubts, const AccountScores& scores, const Ledger& ledger) {
  const double sharpe = scores.own.sharpe;
  for (const auto& [name, scenario, terms] :
       {std::tuple("passive_fills", kMarketOrders,
                   "It leans on passive fills: with market orders only,"),
        {"costs", kDoubleCosts, "It leans on low costs: at double costs,"},
        {"delay", kOneBarLate, "It leans on speed: one bar late,"}}) {
    if (const double other = sharpe_under(ledger, scenario); sharpe > 0 && other < sharpe / 2)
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
  if (const double share = ratio(std::ranges::max(logs), test.log_return); share > 0.5)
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

Doubts find_doubts(const AccountScores& scores, const Ledger& ledger, const Dataset& data,
                   const LeakCheck& leaks) {
  Doubts doubts;
  doubt_leaks(doubts, leaks.leaks);
  doubt_prices(doubts, scores, ledger, data);
  doubt_terms(doubts, scores, ledger);
  doubt_breadth(doubts, scores.own, ledger.whole.growths);
  doubt_survivors(doubts, data);
  return doubts;
}

}  // namespace lockstep
