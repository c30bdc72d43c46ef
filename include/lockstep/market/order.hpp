#pragma once

#include "lockstep/core/portable.hpp"

namespace lockstep {

inline constexpr int kActions = 45;

enum class OrderType { kMarket, kPassive, kImmediateOrCancel };

struct Order {
  float target = 0;  ///< Exposure, as a multiple of equity.
  OrderType type = OrderType::kMarket;
  int thirds = 0;  ///< Of the gap to the target. With none, the position stays.
};

/// action = exposure * 9 + order type * 3 + urgency.
LOCKSTEP_HD Order order_of(int action) {
  const int exposure = action / 9;
  return {static_cast<float>(exposure) / 2 - 1, static_cast<OrderType>(action / 3 % 3),
          action % 3 + 1};
}

LOCKSTEP_HD Order market_order(float target) { return {target, OrderType::kMarket, 3}; }

}  // namespace lockstep
