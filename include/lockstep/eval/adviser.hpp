#pragma once

#include <optional>

#include "lockstep/eval/strategy.hpp"
#include "lockstep/learn/policy.hpp"

namespace lockstep {

/// One model's next order for one symbol, row after row, with no end to the trading. It keeps the
/// account that its own orders lead to.
class Adviser {
 public:
  struct Advice {
    Account<double> account;  ///< That the order is for.
    double output = 0;        ///< An agent's action, or trees' signal.
    Order order;
    double trade = 0;  ///< The change in exposure, if the order fills.
  };

  Adviser(const Snapshot& model, bool is_agent, const Terms& terms, double spread);

  /// The rows that trees' smoothed signal remembers, to double precision.
  [[nodiscard]] std::int64_t signal_reach() const;
  /// Starts again, at a row that has this account.
  void restart(const Account<double>& account) { account_ = account; }
  /// For a block of rows that follows the one before.
  void read(const Tape& tape, int threads);
  /// For a row of that block. `step` counts the rows since the warm-up, during which nothing is
  /// traded.
  Advice advise(const Tape& tape, std::int64_t row, std::int64_t step);
  /// Of the latest advice: an agent's probability or Q-value of each action.
  [[nodiscard]] std::vector<float> scores() {
    return policy_ ? policy_->scores(0) : std::vector<float>();
  }
  /// Whether the two would give the same advice from here on, to 12 digits.
  [[nodiscard]] bool agrees_with(const Adviser& other) const;

 private:
  Terms terms_;
  Account<double> account_;
  std::optional<Policy> policy_;
  Forest forest_;
  SignalRule rule_;
  std::vector<double> signals_{0};
};

}  // namespace lockstep
