// From what the user holds to the orders of a rebalance now, in real shares at unadjusted prices.
#include <fmt/format.h>

#include <ostream>

#include "lockstep/config/unused.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/eval/portfolio.hpp"
#include "lockstep/import/symbol_files.hpp"
#include "lockstep/report/deployment.hpp"

namespace lockstep {
namespace {

/// Amounts that differ by this share, from rounding alone, are the same.
constexpr double kRounding = 1e-12;

struct Holdings {
  std::vector<double> shares;  ///< By symbol, as is the next.
  std::vector<double> prices;  ///< The last closes, as they really traded.
  double equity = 0;

  [[nodiscard]] double value(int symbol) const { return shares[symbol] * prices[symbol]; }
};

/// The value to trade, by symbol and type of order.
using Orders = std::map<std::pair<int, OrderType>, double>;

Holdings value_holdings(const Deployment& deployment, const PredictSettings& settings) {
  const Dataset& data = deployment.data;
  Warnings warnings;
  Holdings held{settings.holdings.empty()
                    ? std::vector<double>(data.symbols().size())
                    : read_holdings(settings.holdings, data, settings.formats, warnings),
                {},
                settings.cash.value_or(0)};
  warn(warnings);
  std::vector<std::string> stuck;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const auto& [name, rows] = data.symbols()[symbol];
    const Range last{rows.end - 1, rows.end};
    const SharedArray<double> adjustment = data.adjustments(last);
    held.prices.push_back(data.bars(last)[0].close / (adjustment.empty() ? 1 : adjustment[0]));
    if (symbol != deployment.benchmark) held.equity += held.value(symbol);
    if (held.shares[symbol] == 0) continue;
    if (symbol == deployment.benchmark)
      warn(std::array{fmt::format(
          "{} is the benchmark, so its shares are neither traded nor counted", quote(name))});
    if (symbol != deployment.benchmark && deployment.is_stale(symbol)) stuck.push_back(quote(name));
  }
  if (!stuck.empty())
    warn(std::array{"holdings that have no bar now stay, and count at their last close: " +
                    first_few(stuck)});
  if (held.equity > 0) return held;
  throw InputError(fmt::format(
      "--cash and --holdings come to {}, so there is nothing to trade with", held.equity));
}

/// The run's rebalances count from the first time of its last test.
void tell_of_schedule(const Deployment& deployment) {
  const std::string& every = deployment.trained.market.portfolio.rebalance;
  if (parse_integer(every) == 1) return;
  const std::int64_t first = deployment.fold().first_decision;
  const SharedArray<std::int64_t> all = distinct_times(deployment.data);
  std::span times(all.begin(), std::ranges::upper_bound(all, deployment.newest_time()));
  if (times.front() <= first && first <= times.back()) {
    times = {std::ranges::lower_bound(times, first), times.end()};
  } else if (parse_integer(every)) {
    return warn(
        std::array{fmt::format("the run rebalances every {} bars from {}, which this data does not "
                               "include, so whether one is due now is not known",
                               every, format_time(first))});
  }
  RebalanceSchedule schedule(every, deployment.data.calendar());
  std::int64_t latest = 0;
  for (const std::int64_t time : times) latest = schedule.is_due(time) ? time : latest;
  if (latest == times.back()) return;
  warn(std::array{fmt::format(
      "the run's own schedule (--rebalance {}) would not rebalance at {}; it last did at {}", every,
      format_time(times.back()), format_time(latest))});
}

Orders order_for_one_account(const Deployment& deployment, const Holdings& held) {
  if (!deployment.data.has_time())
    throw InputError(deployment.data.name() + ": one account needs /time");
  tell_of_schedule(deployment);
  const TargetWeights targets(deployment, true);
  const std::vector<SymbolRows>& parts = targets.venue.parts;
  std::vector<double> exposures;
  for (const SymbolRows& part : parts) exposures.push_back(held.value(part.symbol) / held.equity);
  const std::int64_t now = targets.sections.timeline().size() - 1;
  const std::optional<std::vector<Weight>> weights =
      targets.rebalancer.has_signals(now) ? targets.rebalancer.weights(now, exposures)
                                          : std::nullopt;
  if (!weights) {
    warn(std::array{std::string("no prediction differs from another, so there are no orders")});
    return {};
  }
  PortfolioAccount account(targets.sections, deployment.terms);
  account.hold(std::move(exposures));
  account.rebalance(now, *weights);
  Orders orders;
  for (std::size_t part = 0; part < parts.size(); ++part)
    orders[{parts[part].symbol, OrderType::kMarket}] = account.order(part) * held.equity;
  return orders;
}

/// Holdings do not tell whose the cash is, so symbols and seeds get equal shares of the equity.
Orders order_for_separate_accounts(const Deployment& deployment, const Holdings& held) {
  const Dataset& data = deployment.data;
  std::vector<int> funded;
  Orders orders;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const Range rows = deployment.traded_rows(symbol);
    if (symbol == deployment.benchmark || deployment.is_stale(symbol)) continue;
    if (!rows.empty() && is_ever_eligible(data, {rows.end - 1, rows.end})) {
      funded.push_back(symbol);
    } else {
      orders[{symbol, OrderType::kMarket}] = -held.value(symbol);
    }
  }
  const std::vector<Adviser> advisers = deployment.advisers();
  for (const int symbol : funded) {
    const double equity = held.equity / static_cast<double>(funded.size());
    const std::int64_t row = data.symbols()[symbol].rows.end - 1;
    const Tape tape = deployment.tape_of({{symbol, {row, row + 1}}});
    for (Adviser adviser : advisers) {
      deployment.read_up_to(symbol, row, adviser);
      adviser.read(tape, deployment.signal_begins(symbol, row), 1);
      adviser.resume({.exposure = held.value(symbol) / equity}, 0);
      const Adviser::Advice advice = adviser.advise(tape, 0);
      orders[{symbol, advice.order.type}] +=
          advice.trade * equity / static_cast<double>(advisers.size());
    }
  }
  return orders;
}

/// Empty for a market order.
std::string limit_of(const Deployment& deployment, int symbol, OrderType type, double price,
                     double side) {
  if (type == OrderType::kMarket) return "";
  const std::int64_t end = deployment.data.symbols()[symbol].rows.end;
  const double spread = deployment.tape_of({{symbol, {end - 1, end}}}).moves[0].costs.spread;
  return fmt::format("{}", price * (1 + side * spread * (type == OrderType::kPassive ? -0.5 : 1)));
}

}  // namespace

void write_live_orders(const Deployment& deployment, const PredictSettings& settings,
                       std::ostream& out) {
  const Dataset& data = deployment.data;
  if (!deployment.trained.trades())
    throw InputError("these trees learnt a plain table, and place no orders");
  if (!settings.cash) throw InputError("--holdings needs --cash, if only 0, to tell the equity");
  if (data.prices() == Prices::kNone)
    throw InputError(data.name() + ": there are no prices to size orders at");
  deployment.check_newest_bars();
  const Holdings held = value_holdings(deployment, settings);
  const Orders orders = deployment.trained.market.portfolio.has_one_account()
                            ? order_for_one_account(deployment, held)
                            : order_for_separate_accounts(deployment, held);
  out << "symbol,side,shares,order_type,limit\n";
  std::vector<std::string> too_small;
  for (const auto& [key, value] : orders) {
    const auto [symbol, type] = key;
    if (std::abs(value) <= kRounding * held.equity && value != -held.value(symbol)) continue;
    const bool closes = std::abs(value + held.value(symbol)) <= kRounding * std::abs(value);
    const double wanted = std::abs(closes ? held.shares[symbol] : value / held.prices[symbol]);
    // Down, so that it never sells more than is held, or spends more than was meant.
    const double shares = settings.lot
                              ? std::floor(wanted / *settings.lot * (1 + kRounding)) * *settings.lot
                              : wanted;
    const std::string& name = data.symbols()[symbol].name;
    const char* side = value > 0 ? "buy" : "sell";
    if (shares == 0 && wanted > 0)
      too_small.push_back(fmt::format("{} {:.6g} {}", side, wanted, quote(name)));
    if (shares == 0) continue;
    out << fmt::format(
        "{},{},{},{},{}\n", csv_field(name), side,
        settings.lot ? fmt::format("{:.15g}", shares) : fmt::format("{}", shares), name_of(type),
        limit_of(deployment, symbol, type, held.prices[symbol], std::copysign(1, value)));
  }
  if (!too_small.empty())
    warn(std::array{"orders of less than one --lot are left out: " + first_few(too_small)});
}

}  // namespace lockstep
