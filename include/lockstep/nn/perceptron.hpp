// One network on the CPU.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/nn/matrix.hpp"
#include "lockstep/nn/shape.hpp"

namespace lockstep {

/// A network's parameters, laid out for multiplying.
class Perceptron {
 public:
  explicit Perceptron(const Shape& shape);

  void load(std::span<const float> parameters);
  [[nodiscard]] const Shape& shape() const { return shape_; }

 private:
  friend class Pass;

  struct Layer {
    Matrix weights;  ///< The layer's weights, with the biases as a last row.
    Matrix transposed;
  };

  Shape shape_;
  std::vector<Layer> layers_;
};

/// One thread's room to take some rows through a network, and their gradient back.
class Pass {
 public:
  Pass(const Shape& shape, int max_rows);

  void set_input(int row, const float* features, const float* extras);
  void forward(const Perceptron& network, int rows);
  /// One row's outputs, padded to whole lines as a HostRow takes them.
  [[nodiscard]] std::span<float> output(int row);

  /// With d loss / d outputs in place of the outputs, adds the gradient of the rows' total loss to
  /// `sums`, in GradientUnits. False if a part of it is NaN or too large.
  bool backward(const Perceptron& network, int rows, std::span<std::int64_t> sums);

 private:
  Shape shape_;
  int max_rows_;
  std::vector<Matrix> values_;  ///< Each layer's input, and last the outputs.
  std::vector<Matrix> deltas_;  ///< Two matrices of deltas, which the hidden layers use in turn.
  std::vector<Matrix> gradients_;
};

}  // namespace lockstep
