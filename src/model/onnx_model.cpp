#include "lockstep/model/onnx_model.hpp"

#include <fmt/format.h>

#include <limits>

#include "lockstep/data/normalisation.hpp"
#include "lockstep/model/dueling.hpp"
#include "lockstep/model/observation.hpp"
#include "lockstep/model/onnx_graph.hpp"

namespace lockstep {
namespace {

/// Scales the state as `Normalisation` and `Observation` do.
std::string add_inputs(OnnxGraph& graph, const Snapshot& model) {
  constexpr float kNoBound = std::numeric_limits<float>::max();
  std::vector<float> mean = model.get<float>("feature_mean");
  std::vector<float> scale = model.get<float>("feature_scale");
  std::vector<float> upper(mean.size(), kFeatureClip);
  mean.insert(mean.end(), {1, 0, 0});
  scale.insert(scale.end(), {1, 1, 1});
  upper.insert(upper.end(), {Observation::kBound, Observation::kBound, kNoBound});
  const std::string means = graph.constant(mean);
  const std::string filled =
      graph.apply("Where", {graph.apply("IsNaN", {"state"}), means, "state"});
  const std::string scaled =
      graph.apply("Mul", {graph.apply("Sub", {filled, means}), graph.constant(scale)});
  const std::string bound = graph.constant(upper);
  return graph.apply("Max", {graph.apply("Min", {scaled, bound}), graph.apply("Neg", {bound})});
}

void add_policy(OnnxGraph& graph, const Snapshot& model, const std::string& suffix) {
  const auto shape = model.one<Shape>("shapes");
  const std::vector<float> parameters = model.get<float>("parameters");
  const std::string values = graph.apply_network(shape, parameters, add_inputs(graph, model));
  const std::string scores = "scores" + suffix;
  if (shape.outputs == kDuelingOutputs) {
    std::vector<float> shares(std::size_t{kDuelingOutputs} * kActions);
    for (int i = 0; i < std::ssize(shares); ++i) shares[i] = q_share(i / kActions, i % kActions);
    graph.apply("MatMul", {values, graph.constant(shares, kDuelingOutputs)}, {}, scores);
  } else {
    graph.apply("Softmax", {values}, {{"axis", std::int64_t{1}}}, scores);
  }
  graph.declare_output(scores, OnnxGraph::Type::kFloat, kActions);
  graph.declare_output(
      graph.apply("ArgMax", {scores}, {{"axis", std::int64_t{1}}, {"keepdims", std::int64_t{0}}},
                  "action" + suffix),
      OnnxGraph::Type::kInteger, 0);
}

}  // namespace

std::string onnx_model(std::span<const Snapshot> models,
                       const std::map<std::string, std::string>& notes) {
  OnnxGraph graph("policy");
  graph.declare_input("state", models[0].one<Shape>("shapes").inputs_of(0));
  for (std::size_t i = 0; i < models.size(); ++i)
    add_policy(graph, models[i], models.size() > 1 ? fmt::format("_{}", i + 1) : "");
  return graph.serialise(notes);
}

std::string onnx_model(const Predictor& model, const std::map<std::string, std::string>& notes) {
  OnnxGraph graph("forecaster");
  graph.declare_input("features", model.features());
  const char* link = model.loss() == Loss::kSoftmax    ? "Softmax"
                     : model.loss() == Loss::kLogistic ? "Sigmoid"
                                                       : "Identity";
  graph.declare_output(graph.apply(link, {model.add_to(graph, "features")}, {}, "prediction"),
                       OnnxGraph::Type::kFloat, model.outputs());
  return graph.serialise(notes);
}

}  // namespace lockstep
