#include "lockstep/learn/policy.hpp"

#include <memory>

#include "lockstep/learn/dqn_tasks.hpp"
#include "lockstep/learn/softmax.hpp"

namespace lockstep {
namespace {

std::shared_ptr<const Perceptron> first_network(const Snapshot& model) {
  auto network = std::make_shared<Perceptron>(model.get<Shape>("shapes").at(0));
  network->load(model.get<float>("parameters"));
  return network;
}

}  // namespace

Policy::Policy(const Snapshot& model, double spread)
    : network_(first_network(model)),
      normalisation_{model.get<float>("feature_mean"), model.get<float>("feature_scale")},
      spread_(static_cast<float>(spread)),
      pass_(network_->shape(), 1) {}

int Policy::choose(std::span<const float> features, const Account<double>& account) {
  features_.assign(features.begin(), features.end());
  normalisation_.apply(features_);
  const Observation state{0, static_cast<float>(account.equity),
                          static_cast<float>(account.exposure)};
  pass_.set_input(0, features_.data(), state.input(spread_).extras.data());
  pass_.forward(*network_, 1);
  return HostRow(pass_.output(0)).argmax(kActions);
}

std::vector<float> Policy::scores() {
  const HostRow outputs(pass_.output(0));
  const Softmax softmax(outputs);
  std::vector<float> scores(kActions);
  for (int action = 0; action < kActions; ++action) {
    scores[action] = network_->shape().outputs == kDuelingOutputs
                         ? q_value(outputs, action)
                         : softmax.weight(outputs.at(action)) / softmax.total;
  }
  return scores;
}

Snapshot policy_model(const Networks& networks, const Normalisation& normalisation) {
  Snapshot model;
  model.put("shapes", networks.shapes());
  model.put("parameters", networks.parameters());
  model.put("feature_mean", normalisation.mean);
  model.put("feature_scale", normalisation.scale);
  return model;
}

Strategy greedy_strategy(const Snapshot& model, double spread) {
  return [original = Policy(model, spread)](const Tape& tape) {
    return [policy = original, &tape](std::int64_t row, const Account<double>& account) mutable {
      return order_of(policy.choose(tape.features_at(row), account));
    };
  };
}

}  // namespace lockstep
