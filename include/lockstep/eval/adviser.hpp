#pragma once

#include <optional>

#include "lockstep/eval/decisions.hpp"
#include "lockstep/learn/policy.hpp"

namespace lockstep {

/// One model's next order for one symbol, row after row: a trajectory that has no end, and that
/// shows each order before it is traded.
class Adviser {
 public:
  struct Advice {
    Account<double> account;  ///< That the order is for.
    double output = 0;        ///< An agent's action, or trees' signal.
    Order order;              ///< As the symbol's terms permit it.
    double trade = 0;         ///< The change in exposure, if the order fills.
  };

  /// It refers to the terms, which must go on.
  Adviser(const Snapshot& model, const Terms& terms, double spread);

  /// The rows before one that its signal depends on.
  [[nodiscard]] std::int64_t reach() const { return signal_reach(rule_.smoothing); }
  /// Goes on from this account, after so many bars of trading.
  void resume(const Account<double>& account, std::int64_t bars) {
    trajectory_.resume(account, bars);
  }
  /// For a block of rows. Unless it `begins`, it follows the one before.
  void read(const Tape& tape, bool begins, int threads);
  /// For a row of that block.
  Advice advise(const Tape& tape, std::int64_t row);
  /// Trades that row's advice through the next bar.
  BarResult trade(const Tape& tape, std::int64_t row) {
    return trajectory_.step(tape.moves[row], order_);
  }
  /// Of the latest advice: an agent's probability or Q-value of each action.
  [[nodiscard]] std::vector<float> scores() {
    return policy_ ? policy_->scores(0) : std::vector<float>();
  }
  /// Whether the two would give the same advice from here on, to 12 digits.
  [[nodiscard]] bool agrees_with(const Adviser& other) const;

 private:
  const Terms* terms_;
  Trajectory trajectory_;
  Order order_;
  std::optional<Policy> policy_;
  Forest forest_;
  SignalRule rule_;
  std::vector<double> signals_{0};
};

}  // namespace lockstep
