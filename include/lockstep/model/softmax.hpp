#pragma once

#include "lockstep/core/portable.hpp"
#include "lockstep/market/order.hpp"

namespace lockstep {

/// The distribution over actions that a Row of logits gives.
struct Softmax {
  float top = 0;
  float total = 0;

  template <class Row>
  LOCKSTEP_HD explicit Softmax(const Row& logits) : top(logits.max(kActions)) {
    total = logits.sum(kActions, [this](int, float logit) { return weight(logit); });
  }

  /// A logit's unnormalised probability: its probability times `total`.
  [[nodiscard]] LOCKSTEP_HD float weight(float logit) const { return fast_exp(logit - top); }

  [[nodiscard]] LOCKSTEP_HD float log_probability(float logit) const {
    return logit - top - fast_log(total);
  }

  /// Draws an action, given a random `uniform` in [0, 1).
  template <class Row>
  [[nodiscard]] LOCKSTEP_HD int sample(const Row& logits, float uniform) const {
    return logits.pass(kActions, uniform * total,
                       [this](int, float logit) { return weight(logit); });
  }
};

}  // namespace lockstep
