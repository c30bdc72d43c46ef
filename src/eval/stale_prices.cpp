#include "lockstep/eval/stale_prices.hpp"

#include <fmt/format.h>
#include <Eigen/Core>
#include <boost/math/distributions/normal.hpp>
#include <cfloat>
#include <set>
#include "lockstep/data/split.hpp"

namespace lockstep {
namespace {

constexpr double kMostShareOfReversal = 0.2;
constexpr double kMostShareContrarian = 0.4;
constexpr double kLeastShareLate = 0.25;
constexpr double kMostShareCarried = 0.1;
/// How often closes that have no pattern are taken to have one, by all the tests together. One test
/// alone then needs two standard errors.
constexpr double kFalseAlarms = 0.0228;
constexpr std::int64_t kMostSymbols = 512;
constexpr std::int64_t kMostTimesSampled = 1 << 18;
constexpr std::int64_t kMostReturns = 1 << 21;

/// The log returns of a sample of symbols, in columns, at the latest times before `end`. One is 0
/// where its symbol has no bar.
Eigen::ArrayXXf recent_returns(const Dataset& data, const std::string& benchmark,
                               std::int64_t end) {
  const std::int64_t all = std::ssize(data.symbols());
  std::set<int> symbols;
  for (std::int64_t i = 0; i < std::min(all, kMostSymbols); ++i)
    symbols.insert(static_cast<int>(i * all / std::min(all, kMostSymbols)));
  if (const std::optional<int> symbol = data.symbol_index().find(benchmark))
    symbols.insert(*symbol);
  const SharedArray<std::int64_t> distinct =
      data.has_time() ? distinct_times(data) : SharedArray<std::int64_t>();
  std::span times(distinct.begin(), std::ranges::lower_bound(distinct, end));
  const std::int64_t count = std::min({data.has_time() ? std::ssize(times) : end, kMostTimesSampled,
                                       kMostReturns / std::ssize(symbols)});
  if (data.has_time()) times = times.last(count);
  Eigen::ArrayXXf returns = Eigen::ArrayXXf::Zero(count, std::ssize(symbols));
  for (Eigen::Index column = 0; const int symbol : symbols) {
    const Range rows = data.symbols()[symbol].rows;
    const SharedArray<std::int64_t> own = data.aligned_times({symbol, rows});
    // Without /time, symbols align at their ends.
    const std::int64_t last = data.has_time() ? std::ranges::lower_bound(own, end) - own.begin()
                                              : std::min(rows.size(), end);
    const std::int64_t first = data.has_time()
                                   ? std::ranges::lower_bound(own, times.front()) - own.begin()
                                   : std::max<std::int64_t>(last - count, 0);
    const std::vector<Bar> bars = data.bars({rows.begin + first, rows.begin + last});
    for (std::int64_t i = 1; i < last - first; ++i) {
      const std::int64_t place =
          data.has_time() ? std::ranges::lower_bound(times, own[first + i]) - times.begin()
                          : count - (last - first) + i;
      returns(place, column) = static_cast<float>(std::log(bars[i].close / bars[i - 1].close));
    }
    ++column;
  }
  return returns;
}

/// For each column: its sum over the times, in standard errors. Symbols that move together are not
/// independent, but times are.
Eigen::ArrayXf z_scores(const Eigen::ArrayXXf& by_time) {
  return by_time.colwise().sum() / by_time.square().colwise().sum().sqrt().max(FLT_MIN);
}

/// What the closes' last moves foretell, where that is clear; otherwise null.
const char* pattern_in(const Eigen::ArrayXXf& returns) {
  const Eigen::Index symbols = returns.cols();
  if (returns.rows() < 3) return nullptr;
  const auto centred = [](Eigen::ArrayXXf values) -> Eigen::ArrayXXf {
    return (values != 0)
        .select(values.rowwise() -
                    values.colwise().sum() / (values != 0).cast<float>().colwise().sum().max(1),
                0);
  };
  const Eigen::ArrayXXf last = centred(returns.topRows(returns.rows() - 1).sign());
  const Eigen::ArrayXXf next = centred(returns.bottomRows(returns.rows() - 1));
  const auto is_clear = [&](float z_score, Eigen::Index tries) {
    const double kinds_of_test = symbols > 1 ? 5 : 1;
    return z_score > -quantile(boost::math::normal(),
                               kFalseAlarms / kinds_of_test / static_cast<double>(tries));
  };
  const Eigen::ArrayXXf beside_others =
      (last.colwise() - last.rowwise().mean()) * (next.colwise() - next.rowwise().mean());
  if (is_clear(-z_scores((last * next).rowwise().sum())[0], 1) ||
      is_clear(-z_scores(beside_others.rowwise().sum())[0], 1))
    return "tend to reverse";
  if (symbols == 1) return nullptr;
  const Eigen::ArrayXXf by_leader = last * ((-next).colwise() + next.rowwise().sum());
  Eigen::ArrayXXf by_pair =
      (last.matrix().transpose() * next.matrix()).array() /
      (last.square().matrix().transpose() * next.square().matrix()).array().sqrt().max(FLT_MIN);
  by_pair.matrix().diagonal().setZero();
  const bool follow = is_clear(z_scores(by_leader.rowwise().sum())[0], 1) ||
                      is_clear(z_scores(by_leader).abs().maxCoeff(), 2 * symbols) ||
                      is_clear(by_pair.abs().maxCoeff(), 2 * symbols * (symbols - 1));
  return follow ? "follow other symbols' last moves" : nullptr;
}

/// A model may tell a stale price by more than its last change, such as by the bar's range or by
/// another symbol. Whatever it goes by, the gain is over after one bar.
std::optional<Doubt> doubt_fleeting_gain(const AccountScores& scores, const Ledger& ledger,
                                         const Dataset& data) {
  const double sharpe = scores.own.sharpe;
  const double late = ledger.sharpe_under(kOneBarLate);
  const bool has_stale_fills = ledger.contrarian.squares > 0;
  if (!has_stale_fills || sharpe <= 0 || late >= kLeastShareLate * sharpe) return std::nullopt;
  const char* pattern =
      pattern_in(recent_returns(data, ledger.market.benchmark, ledger.period.end));
  if (pattern == nullptr) return std::nullopt;
  return Doubt{"stale_prices", 1 - std::max(late, 0.0) / sharpe,
               fmt::format("Orders fill at the close that decided them, or at an open copied from "
                           "it. These closes {}, and one bar late the Sharpe ratio is {:.2f}: "
                           "a bounce between bid and ask gives that, or a price that is out of "
                           "date, and neither can be traded.",
                           pattern, late)};
}

/// A file that carries the last price forward through bars with no trade lets an order buy a move
/// that has already happened.
std::optional<Doubt> doubt_carried_prices(const AccountScores& scores, const Ledger& ledger,
                                          const Dataset& data) {
  const double share = ratio(ledger.carried.mean() * ledger.bars_per_year(), scores.own.turnover);
  if (share <= kMostShareCarried || scores.own.sharpe <= 0) return std::nullopt;
  const char* pattern =
      pattern_in(recent_returns(data, ledger.market.benchmark, ledger.period.end));
  if (pattern == nullptr) return std::nullopt;
  return Doubt{"stale_prices", share,
               fmt::format("{:.0f}% of its turnover fills at prices that only repeat the close "
                           "before, with no volume to show a trade, and these closes {}: prices "
                           "that were carried forward give that, and cannot be traded.",
                           100 * share, pattern)};
}

}  // namespace

std::optional<Doubt> doubt_of_stale_prices(const AccountScores& scores, const Ledger& ledger,
                                           const Dataset& data) {
  if (std::optional<Doubt> doubt = doubt_carried_prices(scores, ledger, data)) return doubt;
  const RunningMean& reversal = ledger.reversal;
  const double gain = scores.alpha * reversal.count / ledger.bars_per_year() + scores.own.costs;
  const double share = ratio(reversal.sum, gain);
  // Any busy model meets some reversal by chance, so it must be clear, or be what the model seeks.
  const bool is_clear = reversal.mean_over_deviation() * std::sqrt(reversal.count) > 2;
  const bool is_sought = ledger.contrarian.mean() * ledger.bars_per_year() >
                         kMostShareContrarian * scores.own.turnover;
  if (share <= kMostShareOfReversal || !(is_clear || is_sought))
    return doubt_fleeting_gain(scores, ledger, data);
  return Doubt{
      "stale_prices", share,
      fmt::format("Orders fill at the close that decided them, or at an open copied from it, and "
                  "one-bar reversal from that price comes to {:.0f}% of the gain before costs: "
                  "a bounce between bid and ask gives that, and cannot be traded.",
                  100 * share)};
}

}  // namespace lockstep
