#pragma once

#include <optional>

#include "lockstep/eval/decisions.hpp"
#include "lockstep/model/policy.hpp"

namespace lockstep {

/// One model's next order for one symbol, row after row: a trajectory that has no end, and that
/// shows each order before it is traded.
class OrderGenerator {
 public:
  struct NextOrder {
    Account<double> account;  ///< The account that the order is for.
    double output = 0;        ///< An agent's action, or a forecaster's signal.
    Order order;              ///< The order, as the symbol's terms permit it.
    double trade = 0;         ///< The change in exposure, if the order fills.
  };

  /// `terms` must outlive the generator, and be those of live use.
  OrderGenerator(const Snapshot& model, const Terms& terms, double spread);

  /// How many earlier rows a smoothed signal depends on.
  [[nodiscard]] std::int64_t reach() const { return signal_reach(rule_.smoothing); }
  /// Resumes from this account, after so many bars of trading.
  void resume(const Account<double>& account, std::int64_t bars) {
    trajectory_.resume(account, bars);
  }
  /// Predicts a block of rows. Unless it `begins`, smoothing carries on from the block before.
  void read(const Tape& tape, bool begins, int threads);
  /// The order at one row of the block that was read last.
  NextOrder next_order(const Tape& tape, std::int64_t row);
  /// Trades the latest order through the next bar.
  BarResult trade(const Tape& tape, std::int64_t row) {
    return trajectory_.step(tape.moves[row], order_);
  }
  /// For the latest order: an agent's probability or Q-value of each action.
  [[nodiscard]] std::vector<float> scores() {
    return policy_ ? policy_->scores(0) : std::vector<float>();
  }
  /// Whether this generator and `other` would give the same orders from here on, to 12 digits.
  [[nodiscard]] bool agrees_with(const OrderGenerator& other) const;

 private:
  const Terms* terms_;
  Trajectory trajectory_;
  Order order_;
  std::optional<Policy> policy_;
  SharedPredictor predictor_;
  SignalRule rule_;
  std::vector<double> signals_{0};
};

}  // namespace lockstep
