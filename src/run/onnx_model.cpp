#include "lockstep/run/onnx_model.hpp"

#include <fmt/core.h>

#include <limits>
#include <protozero/pbf_writer.hpp>

#include "lockstep/core/build.hpp"
#include "lockstep/data/normalisation.hpp"
#include "lockstep/learn/dqn_tasks.hpp"
#include "lockstep/nn/shape.hpp"

namespace lockstep {
namespace {

using protozero::pbf_writer;

// The fields' numbers in onnx.proto.
enum ModelField {
  kIrVersion = 1,
  kProducer = 2,
  kProducerVersion = 3,
  kGraph = 7,
  kOperatorSet = 8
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
  explicit Graph(pbf_writer& model) : graph_(model, kGraph) {
    graph_.add_string(kGraphName, "policy");
  }

  /// A matrix with `rows`, or without them a vector.
  std::string constant(std::span<const float> values, std::int64_t rows = 0) {
    std::string name = fresh_name();
    pbf_writer tensor(graph_, kInitializer);
    if (rows > 0) tensor.add_int64(kDimensions, rows);
    tensor.add_int64(kDimensions, std::ssize(values) / std::max<std::int64_t>(rows, 1));
    tensor.add_int32(kDataType, kFloat);
    tensor.add_string(kTensorName, name);
    tensor.add_bytes(kRawData, reinterpret_cast<const char*>(values.data()), values.size_bytes());
    return name;
  }

  /// Returns the output's name. A whole attribute is an integer, and any other a float.
  std::string apply(const char* operation, const std::vector<std::string>& inputs,
                    const std::vector<std::pair<const char*, float>>& attributes = {},
                    std::string output = "") {
    if (output.empty()) output = fresh_name();
    pbf_writer node(graph_, kNode);
    for (const std::string& input : inputs) node.add_string(kNodeInput, input);
    node.add_string(kNodeOutput, output);
    node.add_string(kOperator, operation);
    for (const auto& [name, value] : attributes) {
      pbf_writer attribute(node, kAttribute);
      const bool is_whole = value == std::floor(value);
      attribute.add_string(kAttributeName, name);
      attribute.add_enum(kAttributeType, is_whole ? 2 : 1);
      is_whole ? attribute.add_int64(kInteger, std::llround(value))
               : attribute.add_float(kReal, value);
    }
    return output;
  }

  /// Of any number of rows. With no columns it is a vector.
  void declare(GraphField side, const std::string& name, DataType type, int columns) {
    pbf_writer value(graph_, side);
    value.add_string(1, name);
    pbf_writer kind(value, 2);
    pbf_writer tensor(kind, 1);
    tensor.add_int32(1, type);
    pbf_writer shape(tensor, 2);
    pbf_writer(shape, 1).add_string(2, "rows");
    if (columns > 0) pbf_writer(shape, 1).add_int64(1, columns);
  }

 private:
  std::string fresh_name() { return fmt::format("t{}", names_++); }

  pbf_writer graph_;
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
  const std::string scaled = graph.apply(
      "Mul", {graph.apply("Sub", {"state", graph.constant(mean)}), graph.constant(scale)});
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

std::string onnx_model(std::span<const Snapshot> models) {
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(kIrVersion, 7);
  model.add_string(kProducer, "Lockstep");
  model.add_string(kProducerVersion, kVersion);
  pbf_writer(model, kOperatorSet).add_int64(2, 13);
  {
    Graph graph(model);
    graph.declare(kGraphInput, "state", kFloat, models[0].get<Shape>("shapes").at(0).inputs_of(0));
    for (std::size_t i = 0; i < models.size(); ++i)
      add_policy(graph, models[i], models.size() > 1 ? fmt::format("_{}", i + 1) : "");
  }
  return bytes;
}

}  // namespace lockstep
