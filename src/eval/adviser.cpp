#include "lockstep/eval/adviser.hpp"

#include <cmath>

namespace lockstep {

Adviser::Adviser(const Snapshot& model, const Terms& terms, double spread)
    : terms_(&terms), trajectory_(terms, 1) {
  if (model.has("rule")) {
    forest_ = Forest::from(model);
    rule_ = SignalRule::of(model);
  } else {
    policy_.emplace(model, spread, 1);
  }
}

void Adviser::read(const Tape& tape, bool begins, int threads) {
  if (!policy_)
    signals_ = tree_signal(forest_, forest_.predict(tape.features, threads), rule_.smoothing,
                           begins ? 0 : signals_.back());
}

Adviser::Advice Adviser::advise(const Tape& tape, std::int64_t row) {
  Advice advice{trajectory_.account()};
  if (policy_) {
    policy_->set_state(0, tape.features_at(row), advice.account);
    policy_->run(1);
    advice.output = policy_->action(0);
    order_ = order_of(policy_->action(0));
  } else {
    advice.output = signals_[row];
    order_ = rule_.order(signals_[row]);
  }
  const Move<double>& move = tape.moves[row];
  advice.order = permitted(move, trajectory_.standing(order_));
  if (terms_->rules.closes_only) advice.order.type = OrderType::kMarket;
  advice.trade = order_size(terms_->rules, move, advice.order, advice.account.exposure) + 0.0;
  return advice;
}

bool Adviser::agrees_with(const Adviser& other) const {
  const Account<double>& own = trajectory_.account();
  const Account<double>& theirs = other.trajectory_.account();
  const auto same = [&](double Account<double>::* field) {
    return std::abs(own.*field - theirs.*field) < 1e-12;
  };
  const bool has_barriers = terms_->rules.barrier_exits && own.exposure != 0;
  return same(&Account<double>::equity) && same(&Account<double>::exposure) &&
         action_of(trajectory_.standing({})) == action_of(other.trajectory_.standing({})) &&
         (!has_barriers || (same(&Account<double>::entry) && same(&Account<double>::barrier) &&
                            own.held == theirs.held));
}

}  // namespace lockstep
