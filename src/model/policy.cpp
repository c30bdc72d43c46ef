#include "lockstep/model/policy.hpp"

#include <memory>

#include "lockstep/model/dueling.hpp"
#include "lockstep/model/softmax.hpp"

namespace lockstep {

Policy::Policy(const Snapshot& model, double spread, int rows)
    : network_(model.one<Shape>("shapes")),
      normalisation_{model.get<float>("feature_mean"), model.get<float>("feature_scale")},
      spread_(static_cast<float>(spread)),
      pass_(network_.shape(), rows) {
  network_.load(model.get<float>("parameters"));
}

void Policy::set_state(int row, std::span<const float> features, const Account<double>& account) {
  features_.assign(features.begin(), features.end());
  normalisation_.apply(features_);
  const Observation state{0, static_cast<float>(account.equity),
                          static_cast<float>(account.exposure)};
  pass_.set_input(row, features_.data(), state.input(spread_).extras.data());
}

std::vector<float> Policy::scores(int row) {
  const HostRow outputs(pass_.output(row));
  const Softmax softmax(outputs);
  std::vector<float> scores(kActions);
  for (int action = 0; action < kActions; ++action) {
    scores[action] = network_.shape().outputs == kDuelingOutputs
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

}  // namespace lockstep
