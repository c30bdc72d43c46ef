#include "lockstep/eval/order_generator.hpp"

#include <cmath>

#include "lockstep/model/model.hpp"
#include "lockstep/model/rows.hpp"

namespace lockstep {

OrderGenerator::OrderGenerator(const Snapshot& model, const Terms& terms, double spread)
    : terms_(&terms), trajectory_(terms, 1) {
  if (output_of(model) == Output::kPredictions) {
    predictor_ = load_predictor(model);
    rule_ = SignalRule::of(model);
  } else {
    policy_.emplace(model, spread, 1);
  }
}

void OrderGenerator::read(const Tape& tape, bool begins, int threads) {
  if (!predictor_) return;
  const double latest = begins ? 0 : signals_.back();
  signals_ = predictor_->signals(predict_in_pieces(*predictor_, tape.features, threads));
  smooth_signals(signals_, rule_.smoothing, latest);
}

OrderGenerator::NextOrder OrderGenerator::next_order(const Tape& tape, std::int64_t row) {
  NextOrder next{trajectory_.account()};
  if (policy_) {
    policy_->set_state(0, tape.features_at(row), next.account);
    policy_->run(1);
    next.output = policy_->action(0);
    order_ = order_of(policy_->action(0));
  } else {
    next.output = signals_[row];
    order_ = rule_.order(signals_[row]);
  }
  const Move<double>& move = tape.moves[row];
  next.order = permitted(move, trajectory_.standing(order_));
  if (!terms_->rules.has_limit_orders()) next.order.type = OrderType::kMarket;
  next.trade = order_size(terms_->rules, move, next.order, next.account.exposure) + 0.0;
  return next;
}

bool OrderGenerator::agrees_with(const OrderGenerator& other) const {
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
