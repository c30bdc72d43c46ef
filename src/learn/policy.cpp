#include "lockstep/learn/policy.hpp"

#include <memory>

#include "lockstep/learn/observation.hpp"

namespace lockstep {
namespace {

struct Policy {
  Perceptron network;
  Normalisation normalisation;
  float spread;
};

class GreedyTrader {
 public:
  GreedyTrader(std::shared_ptr<const Policy> policy, const Tape& tape)
      : policy_(std::move(policy)),
        tape_(tape),
        pass_(policy_->network.shape(), 1),
        features_(policy_->network.shape().features) {}

  Order operator()(std::int64_t row, const Account<double>& account) {
    std::copy_n(&tape_.features[row * features_.size()], features_.size(), features_.begin());
    policy_->normalisation.apply(features_);
    const Observation state{0, static_cast<float>(account.equity),
                            static_cast<float>(account.exposure)};
    pass_.set_input(0, features_.data(), state.input(policy_->spread).extras.data());
    pass_.forward(policy_->network, 1);
    return order_of(HostRow(pass_.output(0)).argmax(kActions));
  }

 private:
  std::shared_ptr<const Policy> policy_;
  const Tape& tape_;
  Pass pass_;
  std::vector<float> features_;
};

}  // namespace

Snapshot policy_model(const Networks& networks, const Normalisation& normalisation) {
  Snapshot model;
  model.put("shapes", networks.shapes());
  model.put("parameters", networks.parameters());
  model.put("feature_mean", normalisation.mean);
  model.put("feature_scale", normalisation.scale);
  return model;
}

Strategy greedy_strategy(const Snapshot& model, double spread) {
  const auto policy = std::make_shared<Policy>(
      Policy{Perceptron(model.get<Shape>("shapes").at(0)),
             {model.get<float>("feature_mean"), model.get<float>("feature_scale")},
             static_cast<float>(spread)});
  policy->network.load(model.get<float>("parameters"));
  return [policy](const Tape& tape) { return GreedyTrader(policy, tape); };
}

}  // namespace lockstep
