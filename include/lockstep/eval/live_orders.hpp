// From what the user holds to the orders of a rebalance now, in real shares at unadjusted prices.
#pragma once

#include <map>

#include "lockstep/eval/deployment.hpp"

namespace lockstep {

/// What the user holds now.
struct Holdings {
  /// `held` are the shares of each of the data's symbols. It refuses an equity of 0 or less.
  Holdings(const Deployment& deployment, std::vector<double> held, double cash);

  [[nodiscard]] double value(int symbol) const { return shares[symbol] * prices[symbol]; }

  std::vector<double> shares;
  std::vector<double> prices;  ///< Each symbol's last close, as it really traded.
  double equity = 0;
};

/// The value to trade, by symbol and type of order. It is negative for a sale.
using OrderValues = std::map<std::pair<int, OrderType>, double>;

/// Cuts the orders that raise positions, in proportion, so that gross exposure does not pass
/// `most`.
void keep_within_exposure(const Deployment& deployment, const Holdings& held, double most,
                          OrderValues& orders);

struct LiveOrder {
  std::string symbol;
  const char* side = "buy";
  double shares = 0;
  OrderType type = OrderType::kMarket;
  std::optional<double> limit;
};

/// The orders that take the holdings to the models' targets, rounded down to any `lot`.
std::vector<LiveOrder> live_orders(const Deployment& deployment, const Holdings& held,
                                   std::optional<double> lot);

}  // namespace lockstep
