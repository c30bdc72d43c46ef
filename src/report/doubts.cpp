#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/report/verdict.hpp"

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

void add_doubt(Json& doubts, const char* name, double figure, const std::string& sentence) {
  doubts.push_back({{"name", name}, {"figure", figure}, {"sentence", sentence}});
}

void doubt_leaks(Json& doubts, const Json& summary) {
  std::vector<Json> leaks;
  for (const Json& leak : summary.value("leaks", Json::array())) {
    if (!leak.at("trusted")) leaks.push_back(leak);
  }
  if (leaks.empty()) return;
  std::vector<std::string> others;
  for (const Json& leak : std::span(leaks).subspan(1))
    others.push_back(quote(leak.at("feature").get<std::string>()));
  add_doubt(doubts, "leak", leaks[0].at("correlation"),
            fmt::format("The feature {} seems to see the future: {}{}.",
                        quote(leaks[0].at("feature").get<std::string>()),
                        leaks[0].at("evidence").get<std::string>(),
                        others.empty() ? "" : "; likewise " + first_few(others)));
}

/// By two standard errors.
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
void doubt_fleeting_gain(Json& doubts, const Json& summary, const Ledger& ledger,
                         const Dataset& data) {
  const double sharpe = summary.at("test").at("sharpe");
  const bool has_stale_fills = ledger.contrarian.squares > 0;
  if (!has_stale_fills || sharpe <= 0 || !has(summary, "one_bar_late")) return;
  const double late = summary.at("one_bar_late").at("sharpe");
  if (late >= kLeastShareLate * sharpe || !closes_reverse(data)) return;
  add_doubt(
      doubts, "stale_prices", 1 - std::max(late, 0.0) / sharpe,
      fmt::format("Orders fill at the close that decided them, or at an open copied from it. "
                  "These closes tend to reverse, and one bar late the Sharpe ratio is {:.2f}: "
                  "a bounce between bid and ask gives that, and cannot be traded.",
                  late));
}

void doubt_prices(Json& doubts, const Json& summary, const Ledger& ledger, const Dataset& data) {
  const Json& test = summary.at("test");
  const RunningMean& reversal = ledger.reversal;
  const double gain = test.at("alpha").get<double>() * reversal.count / ledger.bars_per_year() +
                      test.at("costs").get<double>();
  const double share = ratio(reversal.sum, gain);
  // Any busy model meets some reversal by chance, so it must be clear, or be what the model seeks.
  const bool is_sought = ledger.contrarian.mean() * ledger.bars_per_year() >
                         kMostShareContrarian * test.at("turnover").get<double>();
  if (share <= kMostShareOfReversal || !(is_clearly_positive(reversal) || is_sought))
    return doubt_fleeting_gain(doubts, summary, ledger, data);
  add_doubt(
      doubts, "stale_prices", share,
      fmt::format("Orders fill at the close that decided them, or at an open copied from it, and "
                  "one-bar reversal from that price comes to {:.0f}% of the gain before costs: "
                  "a bounce between bid and ask gives that, and cannot be traded.",
                  100 * share));
}

void doubt_terms(Json& doubts, const Json& summary) {
  const double sharpe = summary.at("test").at("sharpe");
  for (const auto& [name, key, terms] :
       {std::tuple("passive_fills", "market_orders",
                   "It leans on passive fills: with market orders only,"),
        {"costs", "double_costs", "It leans on low costs: at double costs,"},
        {"delay", "one_bar_late", "It leans on speed: one bar late,"}}) {
    if (sharpe <= 0 || !has(summary, key)) continue;
    if (const double other = summary.at(key).at("sharpe"); other < sharpe / 2)
      add_doubt(
          doubts, name, other,
          fmt::format("{} its Sharpe ratio falls from {:.2f} to {:.2f}.", terms, sharpe, other));
  }
}

void doubt_breadth(Json& doubts, const Json& test, const Growths& growths) {
  if (const int trips = test.at("round_trips"); trips < kFewestRoundTrips)
    add_doubt(doubts, "few_trades", trips,
              fmt::format("It made {} round trip{}, and fewer than {} say little.", trips,
                          trips == 1 ? "" : "s", kFewestRoundTrips));
  std::array<double, kPeriods> logs{};
  for (std::size_t i = 0; const auto& [own, held] : growths)
    logs.at(i++ * kPeriods / growths.size()) += log_growth(own);
  if (const double share = ratio(std::ranges::max(logs), test.at("log_return")); share > 0.5)
    add_doubt(
        doubts, "one_period", share,
        fmt::format("One tenth of the test's time gave {:.0f}% of its log return.", 100 * share));
}

void doubt_survivors(Json& doubts, const Dataset& data) {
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

Json summarise_leaks(const LeakCheck& check) {
  Json leaks = Json::array();
  for (const auto& [feature, horizon, correlation, evidence, is_trusted] : check.leaks) {
    leaks.push_back({{"feature", feature},
                     {"horizon", horizon},
                     // Its last digits depend on a CPU's caches.
                     {"correlation", std::round(100 * correlation) / 100},
                     {"evidence", evidence},
                     {"trusted", is_trusted}});
  }
  return {{"leaks", leaks}, {"trusted_features", check.trusted}};
}

Json find_doubts(const Json& summary, const Ledger& ledger, const Dataset& data) {
  Json doubts = Json::array();
  doubt_leaks(doubts, summary);
  doubt_prices(doubts, summary, ledger, data);
  doubt_terms(doubts, summary);
  doubt_breadth(doubts, summary.at("test"), ledger.whole.growths);
  doubt_survivors(doubts, data);
  return doubts;
}

}  // namespace lockstep
