#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/nn/shape.hpp"

namespace lockstep {

/// Builds an ONNX model. Values are known by their names, and each has any number of rows.
class OnnxGraph {
 public:
  enum class Type { kFloat, kInteger };
  using Attribute = std::variant<std::int64_t, float, std::vector<std::int64_t>, std::vector<float>,
                                 std::vector<std::string>>;
  using Attributes = std::map<std::string, Attribute>;

  explicit OnnxGraph(const std::string& name);
  ~OnnxGraph();

  void declare_input(const std::string& name, int columns);
  /// Declares an output of the model. With 0 columns, it is a vector.
  void declare_output(const std::string& name, Type type, int columns);

  /// Adds a matrix of so many rows, or with 0 rows a vector, and returns its name.
  std::string constant(std::span<const float> values, std::int64_t rows = 0);
  /// Adds an operator, and returns the name of its result, which is `output` unless that is empty.
  std::string apply(const std::string& operation, const std::vector<std::string>& inputs,
                    const Attributes& attributes = {}, std::string output = "");
  /// Adds the layers of a perceptron, and returns the name of its outputs.
  std::string apply_network(const Shape& shape, std::span<const float> parameters,
                            std::string input);

  /// The bytes of the file, with the notes as its metadata.
  [[nodiscard]] std::string serialise(const std::map<std::string, std::string>& notes) const;

 private:
  struct Proto;

  std::unique_ptr<Proto> proto_;
  int names_ = 0;
};

}  // namespace lockstep
