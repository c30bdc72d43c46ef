#pragma once

#include "lockstep/market/order.hpp"

namespace lockstep {

/// A dueling network's outputs: an advantage for each action, and then the state's value.
inline constexpr int kDuelingOutputs = kActions + 1;

/// An output's part in an action's Q-value: the state's value, plus its advantage over the mean.
LOCKSTEP_HD float q_share(int column, int action) {
  if (column == kActions) return 1;
  return (column == action ? 1.F : 0.F) - 1.F / kActions;
}

template <class Row>
LOCKSTEP_HD float q_value(const Row& outputs, int action) {
  return outputs.sum(kDuelingOutputs, [action](int column, float output) {
    return output * q_share(column, action);
  });
}

}  // namespace lockstep
