#include "lockstep/store/onnx_model.hpp"

#include <fmt/format.h>

#include <limits>

#include "lockstep/core/build.hpp"
#include "lockstep/data/normalisation.hpp"
#include "lockstep/learn/dqn_tasks.hpp"
#include "lockstep/nn/shape.hpp"
#include "message.hpp"

namespace lockstep {
namespace {

// The fields' numbers in onnx.proto.
enum ModelField {
  kIrVersion = 1,
  kProducer = 2,
  kProducerVersion = 3,
  kGraph = 7,
  kOperatorSet = 8,
  kMetadata = 14
};
enum GraphField {
  kNode = 1,
  kGraphName = 2,
  kInitializer = 5,
  kGraphInput = 11,
  kGraphOutput = 12
};
enum NodeField { kNodeInput = 1, kNodeOutput = 2, kOperator = 4, kAttribute = 5 };
enum AttributeField { kAttributeName = 1, kReal = 2, kInteger = 3, kAttributeType = 20 };
enum TensorField { kDimensions = 1, kDataType = 2, kTensorName = 8, kRawData = 9 };
enum DataType { kFloat = 1, kInt64 = 7 };

class Graph {
 public:
  Graph() { graph_.text(kGraphName, "policy"); }

  [[nodiscard]] const Message& message() const { return graph_; }

  /// A matrix with `rows`, or without them a vector.
  std::string constant(std::span<const float> values, std::int64_t rows = 0) {
    std::string name = fresh_name();
    Message tensor;
    if (rows > 0) tensor.integer(kDimensions, rows);
    tensor.integer(kDimensions, std::ssize(values) / std::max<std::int64_t>(rows, 1))
        .integer(kDataType, kFloat)
        .text(kTensorName, name)
        .text(kRawData, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    graph_.part(kInitializer, tensor);
    return name;
  }

  /// Returns the output's name. A whole attribute is an integer, and any other a float.
  std::string apply(const char* operation, const std::vector<std::string>& inputs,
                    const std::vector<std::pair<const char*, float>>& attributes = {},
                    std::string output = "") {
    if (output.empty()) output = fresh_name();
    Message node;
    for (const std::string& input : inputs) node.text(kNodeInput, input);
    node.text(kNodeOutput, output).text(kOperator, operation);
    for (const auto& [name, value] : attributes) {
      const bool is_whole = value == std::floor(value);
      Message attribute;
      attribute.text(kAttributeName, name).integer(kAttributeType, is_whole ? 2 : 1);
      node.part(kAttribute, is_whole ? attribute.integer(kInteger, std::llround(value))
                                     : attribute.real(kReal, value));
    }
    graph_.part(kNode, node);
    return output;
  }

  /// Of any number of rows. With no columns it is a vector.
  void declare(GraphField side, const std::string& name, DataType type, int columns) {
    Message shape;
    shape.part(1, Message().text(2, "rows"));
    if (columns > 0) shape.part(1, Message().integer(1, columns));
    graph_.part(side, Message().text(1, name).part(
                          2, Message().part(1, Message().integer(1, type).part(2, shape))));
  }

 private:
  std::string fresh_name() { return fmt::format("t{}", names_++); }

  Message graph_;
  int names_ = 0;
};

/// As Normalisation and Observation do it.
std::string add_inputs(Graph& graph, const Snapshot& model) {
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

void add_policy(Graph& graph, const Snapshot& model, const std::string& suffix) {
  const Shape shape = model.get<Shape>("shapes").at(0);
  const std::vector<float> parameters = model.get<float>("parameters");
  std::string values = add_inputs(graph, model);
  for (int layer = 0; layer < shape.layers(); ++layer) {
    const auto own =
        std::span(parameters).first(shape.offset_of(layer + 1)).subspan(shape.offset_of(layer));
    const std::size_t biases = shape.outputs_of(layer);
    values = graph.apply(
        "Gemm", {values, graph.constant(own.first(own.size() - biases), shape.inputs_of(layer)),
                 graph.constant(own.last(biases))});
    if (layer < shape.depth) values = graph.apply("LeakyRelu", {values}, {{"alpha", kLeakySlope}});
  }
  const std::string scores = "scores" + suffix;
  if (shape.outputs == kDuelingOutputs) {
    std::vector<float> shares(std::size_t{kDuelingOutputs} * kActions);
    for (int i = 0; i < std::ssize(shares); ++i) shares[i] = q_share(i / kActions, i % kActions);
    graph.apply("MatMul", {values, graph.constant(shares, kDuelingOutputs)}, {}, scores);
  } else {
    graph.apply("Softmax", {values}, {{"axis", 1}}, scores);
  }
  graph.declare(kGraphOutput, scores, kFloat, kActions);
  graph.declare(kGraphOutput,
                graph.apply("ArgMax", {scores}, {{"axis", 1}, {"keepdims", 0}}, "action" + suffix),
                kInt64, 0);
}

}  // namespace

std::string onnx_model(std::span<const Snapshot> models,
                       const std::map<std::string, std::string>& notes) {
  Graph graph;
  graph.declare(kGraphInput, "state", kFloat, models[0].get<Shape>("shapes").at(0).inputs_of(0));
  for (std::size_t i = 0; i < models.size(); ++i)
    add_policy(graph, models[i], models.size() > 1 ? fmt::format("_{}", i + 1) : "");
  Message model;
  model.integer(kIrVersion, 7)
      .text(kProducer, "Lockstep")
      .text(kProducerVersion, kVersion)
      .part(kOperatorSet, Message().integer(2, 13))
      .part(kGraph, graph.message());
  for (const auto& [key, value] : notes)
    model.part(kMetadata, Message().text(1, key).text(2, value));
  return model.bytes();
}

}  // namespace lockstep
