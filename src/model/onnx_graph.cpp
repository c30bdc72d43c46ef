#include "lockstep/model/onnx_graph.hpp"

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <stdexcept>

#include "lockstep/core/build.hpp"

namespace lockstep {
namespace {

constexpr int kIrVersion = 7;
constexpr int kOperatorSet = 13;
/// Trees are an operator of this domain, and of no other.
constexpr const char* kLearningDomain = "ai.onnx.ml";

void describe(onnx::ValueInfoProto& value, const std::string& name, OnnxGraph::Type type,
              int columns) {
  value.set_name(name);
  onnx::TypeProto::Tensor& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type == OnnxGraph::Type::kFloat ? onnx::TensorProto::FLOAT
                                                       : onnx::TensorProto::INT64);
  tensor.mutable_shape()->add_dim()->set_dim_param("rows");
  if (columns > 0) tensor.mutable_shape()->add_dim()->set_dim_value(columns);
}

struct SetAttribute {
  onnx::AttributeProto& attribute;

  void operator()(std::int64_t value) const {
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(value);
  }
  void operator()(float value) const {
    attribute.set_type(onnx::AttributeProto::FLOAT);
    attribute.set_f(value);
  }
  void operator()(const std::vector<std::int64_t>& values) const {
    attribute.set_type(onnx::AttributeProto::INTS);
    for (const std::int64_t value : values) attribute.add_ints(value);
  }
  void operator()(const std::vector<float>& values) const {
    attribute.set_type(onnx::AttributeProto::FLOATS);
    for (const float value : values) attribute.add_floats(value);
  }
  void operator()(const std::vector<std::string>& values) const {
    attribute.set_type(onnx::AttributeProto::STRINGS);
    for (const std::string& value : values) attribute.add_strings(value);
  }
};

}  // namespace

struct OnnxGraph::Proto {
  onnx::GraphProto graph;
  bool has_trees = false;
};

OnnxGraph::OnnxGraph(const std::string& name) : proto_(std::make_unique<Proto>()) {
  proto_->graph.set_name(name);
}

OnnxGraph::~OnnxGraph() = default;

void OnnxGraph::declare_input(const std::string& name, int columns) {
  describe(*proto_->graph.add_input(), name, Type::kFloat, columns);
}

void OnnxGraph::declare_output(const std::string& name, Type type, int columns) {
  describe(*proto_->graph.add_output(), name, type, columns);
}

std::string OnnxGraph::constant(std::span<const float> values, std::int64_t rows) {
  onnx::TensorProto& tensor = *proto_->graph.add_initializer();
  tensor.set_name(fmt::format("t{}", names_++));
  if (rows > 0) tensor.add_dims(rows);
  tensor.add_dims(std::ssize(values) / std::max<std::int64_t>(rows, 1));
  tensor.set_data_type(onnx::TensorProto::FLOAT);
  tensor.set_raw_data(values.data(), values.size_bytes());
  return tensor.name();
}

std::string OnnxGraph::apply(const std::string& operation, const std::vector<std::string>& inputs,
                             const Attributes& attributes, std::string output) {
  if (output.empty()) output = fmt::format("t{}", names_++);
  onnx::NodeProto& node = *proto_->graph.add_node();
  node.set_op_type(operation);
  if (operation.starts_with("Tree")) {
    node.set_domain(kLearningDomain);
    proto_->has_trees = true;
  }
  for (const std::string& input : inputs) node.add_input(input);
  node.add_output(output);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    std::visit(SetAttribute{attribute}, value);
  }
  return output;
}

std::string OnnxGraph::apply_network(const Shape& shape, std::span<const float> parameters,
                                     std::string input) {
  for (int layer = 0; layer < shape.layers(); ++layer) {
    const auto own = parameters.first(shape.offset_of(layer + 1)).subspan(shape.offset_of(layer));
    const std::size_t biases = shape.outputs_of(layer);
    input = apply("Gemm", {input, constant(own.first(own.size() - biases), shape.inputs_of(layer)),
                           constant(own.last(biases))});
    if (layer < shape.depth) input = apply("LeakyRelu", {input}, {{"alpha", kLeakySlope}});
  }
  return input;
}

std::string OnnxGraph::serialise(const std::map<std::string, std::string>& notes) const {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("Lockstep");
  model.set_producer_version(kVersion);
  model.add_opset_import()->set_version(kOperatorSet);
  if (proto_->has_trees) {
    onnx::OperatorSetIdProto& learning = *model.add_opset_import();
    learning.set_domain(kLearningDomain);
    learning.set_version(1);
  }
  *model.mutable_graph() = proto_->graph;
  for (const auto& [key, value] : notes) {
    onnx::StringStringEntryProto& note = *model.add_metadata_props();
    note.set_key(key);
    note.set_value(value);
  }
  std::string bytes;
  if (!model.SerializeToString(&bytes))
    throw std::length_error("the model is past the 2 GiB that an ONNX file can hold");
  return bytes;
}

}  // namespace lockstep
