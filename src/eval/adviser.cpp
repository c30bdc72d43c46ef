#include "lockstep/eval/adviser.hpp"

#include <cmath>

namespace lockstep {

Adviser::Adviser(const Snapshot& model, bool is_agent, const Terms& terms, double spread)
    : terms_(terms) {
  if (is_agent) {
    policy_.emplace(model, spread, 1);
  } else {
    forest_ = Forest::from(model);
    rule_ = SignalRule::of(model);
  }
}

std::int64_t Adviser::signal_reach() const {
  constexpr double kForgotten = 1e-19;
  return rule_.smoothing > 0 ? std::llround(std::log(kForgotten) / std::log(rule_.smoothing)) + 1
                             : 0;
}

void Adviser::read(const Tape& tape, int threads) {
  if (!policy_)
    signals_ = tree_signal(forest_, forest_.predict(tape.features, threads), rule_.smoothing,
                           signals_.back());
}

Adviser::Advice Adviser::advise(const Tape& tape, std::int64_t row, std::int64_t step) {
  if (step % terms_.episode_length == 0) account_.equity = 1;
  Advice advice{account_};
  if (policy_) {
    policy_->set_state(0, tape.features_at(row), account_);
    policy_->run(1);
    advice.output = policy_->action(0);
    advice.order = order_of(policy_->action(0));
  } else {
    advice.output = signals_[row];
    advice.order = follow_signal(signals_[row], rule_.threshold);
  }
  advice.trade = order_size(terms_.rules, advice.order, account_.exposure) + 0.0;
  if (step >= 0) trade_bar(terms_.rules, tape.moves[row], advice.order, account_);
  if (account_.equity <= kRuin) account_ = {};
  return advice;
}

bool Adviser::agrees_with(const Adviser& other) const {
  const auto same = [&](double Account<double>::* field) {
    return std::abs(account_.*field - other.account_.*field) < 1e-12;
  };
  const bool has_barriers = terms_.rules.barrier_exits && account_.exposure != 0;
  return same(&Account<double>::equity) && same(&Account<double>::exposure) &&
         (!has_barriers || (same(&Account<double>::entry) && same(&Account<double>::barrier) &&
                            account_.held == other.account_.held));
}

}  // namespace lockstep
