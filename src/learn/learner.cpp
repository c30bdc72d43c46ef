#include "lockstep/learn/learner.hpp"

namespace lockstep {

ValidationScore score_of(const Measures& measures) {
  const auto bars = static_cast<double>(measures.bars);
  return {measures.log_return,
          {{"reward", measures.log_return / bars},
           {"log_return", measures.log_return},
           {"sharpe", measures.sharpe},
           {"max_drawdown", measures.max_drawdown},
           {"trades_per_step", static_cast<double>(measures.trades) / bars}}};
}

}  // namespace lockstep
