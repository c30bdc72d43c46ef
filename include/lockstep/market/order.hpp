#pragma once

#include <array>
#include <cmath>

#include "lockstep/core/portable.hpp"

namespace lockstep {

inline constexpr int kActions = 45;

enum class OrderType { kMarket, kPassive, kImmediateOrCancel };

/// The name of an order type, as files have it.
inline const char* name_of(OrderType type) {
  return std::array{"market", "passive", "ioc"}.at(static_cast<int>(type));
}

struct Order {
  double target = 0;  ///< Exposure, as a multiple of equity.
  OrderType type = OrderType::kMarket;
  int thirds = 0;  ///< Thirds of the gap to the target to trade. With 0, the position stays.
};

/// action = exposure * kExposureStride + order type * kTypeStride + urgency.
inline constexpr int kTypeStride = 3;
inline constexpr int kExposureStride = 3 * kTypeStride;

LOCKSTEP_HD Order order_of(int action) {
  const int exposure = action / kExposureStride;
  return {static_cast<float>(exposure) / 2 - 1,
          static_cast<OrderType>(action % kExposureStride / kTypeStride), action % kTypeStride + 1};
}

/// The action nearest to an order, or kActions for an order to stay.
inline int action_of(const Order& order) {
  if (order.thirds == 0) return kActions;
  return static_cast<int>(std::lround(2 * order.target + 2)) * kExposureStride +
         static_cast<int>(order.type) * kTypeStride + order.thirds - 1;
}

LOCKSTEP_HD Order market_order(double target) { return {target, OrderType::kMarket, 3}; }

}  // namespace lockstep
