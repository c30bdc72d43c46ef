#include "lockstep/eval/live_orders.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/eval/accounting.hpp"

namespace lockstep {
namespace {

/// Amounts that differ by this share, from rounding alone, are the same.
constexpr double kRounding = 1e-12;

/// The limit price of an order that has one. `side` is 1 for a purchase and -1 for a sale.
std::optional<double> limit_of(const Deployment& deployment, int symbol, OrderType type,
                               double price, double side) {
  if (type == OrderType::kMarket) return std::nullopt;
  const std::int64_t end = deployment.data.symbols()[symbol].rows.end;
  const double spread = deployment.tape_of({{symbol, {end - 1, end}}}).moves[0].costs.spread;
  return price * (1 + side * spread * (type == OrderType::kPassive ? -0.5 : 1));
}

/// A file of holdings does not say whether it is from before a split in the newest bar, or after
/// it.
void warn_of_splits(const Deployment& deployment, std::span<const double> shares) {
  constexpr double kLeastSplit = 1.199;
  std::vector<std::string> split;
  for (int symbol = 0; const auto& [name, rows] : deployment.data.symbols()) {
    if (shares[symbol++] == 0 || rows.size() < 2) continue;
    const SharedArray<double> last = deployment.data.adjustments({rows.end - 2, rows.end});
    if (!last.empty() && std::max(last[1] / last[0], last[0] / last[1]) >= kLeastSplit)
      split.push_back(fmt::format("{} by {:.3g}", quote(name), last[1] / last[0]));
  }
  if (!split.empty())
    warn(std::array{
        fmt::format("the holdings must count shares as they are after the newest bar, in which a "
                    "split seems to have multiplied those of {}",
                    fmt::join(split, ", "))});
}

/// Rounding each order down can undo a hedge. The arguments are the values that each symbol's
/// position comes to, with whole lots and without.
void warn_of_rounding(std::span<const double> rounded, std::span<const double> wanted,
                      double equity) {
  constexpr double kLeastGap = 0.01;
  const auto exposures = [&](std::span<const double> values) {
    std::array<double, 2> sums{};
    for (const double value : values)
      sums = {sums[0] + std::abs(value) / equity, sums[1] + value / equity};
    return sums;
  };
  const auto [gross, net] = exposures(rounded);
  const auto [wanted_gross, wanted_net] = exposures(wanted);
  if (std::max(std::abs(gross - wanted_gross), std::abs(net - wanted_net)) > kLeastGap)
    warn(
        std::array{fmt::format("whole lots leave a gross exposure of {:.1f}% and a net one of "
                               "{:+.1f}%, where {:.1f}% and {:+.1f}% were wanted",
                               100 * gross, 100 * net, 100 * wanted_gross, 100 * wanted_net)});
}

}  // namespace

Holdings::Holdings(const Deployment& deployment, std::vector<double> held, double cash)
    : shares(std::move(held)), equity(cash) {
  const Dataset& data = deployment.data;
  std::vector<std::string> stuck;
  std::vector<std::string> idle;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const auto& [name, rows] = data.symbols()[symbol];
    const Range last{rows.end - 1, rows.end};
    const SharedArray<double> adjustment = data.adjustments(last);
    prices.push_back(data.bars(last)[0].close / (adjustment.empty() ? 1 : adjustment[0]));
    if (symbol != deployment.benchmark) equity += value(symbol);
    if (shares[symbol] == 0) continue;
    if (symbol == deployment.benchmark)
      warn(std::array{fmt::format(
          "{} is the benchmark, so its shares are neither traded nor counted", quote(name))});
    if (symbol != deployment.benchmark && deployment.is_stale(symbol)) stuck.push_back(quote(name));
    if (!deployment.is_stale(symbol) && is_empty_bar(data, symbol, last.begin))
      idle.push_back(quote(name));
  }
  if (!stuck.empty())
    warn(std::array{"holdings that have no bar now stay, and count at their last close: " +
                    first_few(stuck)});
  if (!idle.empty())
    warn(std::array{
        "holdings whose newest bar has no volume and no range may still be halted, so fill the "
        "orders that lower positions first, and cut the others as far as those do not fill: " +
        first_few(idle)});
  warn_of_splits(deployment, shares);
  if (equity > 0) return;
  throw InputError(fmt::format(
      "--cash and --holdings come to {:.6g}, so there is nothing to trade with", equity));
}

void keep_within_exposure(const Deployment& deployment, const Holdings& held, double most,
                          OrderValues& orders) {
  std::vector<double> trades(held.shares.size());
  for (const auto& [key, value] : orders) trades[key.first] += value;
  const auto lowering = [&](int symbol) {
    return std::clamp(trades[symbol], std::min(-held.value(symbol), 0.0),
                      std::max(-held.value(symbol), 0.0));
  };
  double room = most * held.equity;
  double wanted = 0;
  for (int symbol = 0; symbol < std::ssize(trades); ++symbol) {
    if (symbol != deployment.benchmark) room -= std::abs(held.value(symbol) + lowering(symbol));
    wanted += std::abs(trades[symbol] - lowering(symbol));
  }
  if (wanted <= std::max(room, 0.0) + kRounding * held.equity) return;
  for (auto& [key, value] : orders) {
    const int symbol = key.first;
    if (trades[symbol] != lowering(symbol))
      value *= std::lerp(lowering(symbol), trades[symbol], std::max(room, 0.0) / wanted) /
               trades[symbol];
  }
}

std::vector<LiveOrder> live_orders(const Deployment& deployment, const Holdings& held,
                                   std::optional<double> lot) {
  std::vector<LiveOrder> orders;
  std::vector<std::string> too_small;
  std::vector<double> exact(held.shares.size());
  for (int symbol = 0; symbol < std::ssize(exact); ++symbol)
    exact[symbol] = symbol != deployment.benchmark ? held.value(symbol) : 0;
  std::vector<double> rounded = exact;
  for (const auto& [key, value] : accounting_of(deployment.market).orders(deployment, held)) {
    const auto [symbol, type] = key;
    if (std::abs(value) <= kRounding * held.equity && value != -held.value(symbol)) continue;
    const bool closes = std::abs(value + held.value(symbol)) <= kRounding * std::abs(value);
    const double wanted = std::abs(closes ? held.shares[symbol] : value / held.prices[symbol]);
    // A position that is dropped or flipped is closed whole. The rest is rounded down, which never
    // sells more than is held, or spends more than was meant.
    const bool flips = held.value(symbol) * (held.value(symbol) + value) < 0;
    const double whole = closes || flips ? std::abs(held.shares[symbol]) : 0;
    const double shares =
        lot ? whole + std::floor((wanted - whole) / *lot * (1 + kRounding)) * *lot : wanted;
    const std::string& name = deployment.data.symbols()[symbol].name;
    exact[symbol] += value;
    rounded[symbol] += std::copysign(shares * held.prices[symbol], value);
    const char* side = value > 0 ? "buy" : "sell";
    if (shares == 0 && wanted > 0)
      too_small.push_back(fmt::format("{} {:.6g} {}", side, wanted, quote(name)));
    if (shares == 0) continue;
    orders.push_back(
        {name, side, shares, type,
         limit_of(deployment, symbol, type, held.prices[symbol], std::copysign(1, value))});
  }
  if (!too_small.empty())
    warn(std::array{"orders of less than one --lot are left out: " + first_few(too_small)});
  warn_of_rounding(rounded, exact, held.equity);
  return orders;
}

}  // namespace lockstep
