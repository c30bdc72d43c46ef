#include "lockstep/nn/perceptron.hpp"
#include "lockstep/core/shard.hpp"

#include <algorithm>

namespace lockstep {

Perceptron::Perceptron(const Shape& shape) : shape_(shape) {
  for (int layer = 0; layer < shape.layers(); ++layer) {
    const int inputs = shape.inputs_of(layer);
    const int outputs = shape.outputs_of(layer);
    // No gradient flows back through the first layer.
    layers_.push_back({Matrix(inputs + 1, outputs), Matrix(layer > 0 ? outputs : 0, inputs)});
  }
}

void Perceptron::load(std::span<const float> parameters) {
  for (int index = 0; index < shape_.layers(); ++index) {
    Layer& layer = layers_[index];
    const int inputs = shape_.inputs_of(index);
    const std::ptrdiff_t outputs = shape_.outputs_of(index);
    const float* source = &parameters[shape_.offset_of(index)];
    for (int in = 0; in <= inputs; ++in) {
      std::copy_n(source + in * outputs, outputs, layer.weights.row(in));
    }
    for (int out = 0; index > 0 && out < outputs; ++out) {
      float* row = layer.transposed.row(out);
      for (int in = 0; in < inputs; ++in) row[in] = source[in * outputs + out];
    }
  }
}

Pass::Pass(const Shape& shape, int max_rows) : shape_(shape), max_rows_(max_rows) {
  for (int layer = 0; layer < shape.layers(); ++layer)
    values_.emplace_back(max_rows, shape.inputs_of(layer));
  values_.emplace_back(max_rows, shape.outputs);
}

void Pass::set_input(int row, const float* features, const float* extras) {
  std::copy_n(extras, shape_.extras, std::copy_n(features, shape_.features, values_[0].row(row)));
}

std::span<float> Pass::output(int row) {
  return {values_.back().row(row),
          static_cast<std::size_t>(round_up(shape_.outputs, Matrix::kLine))};
}

void Pass::forward(const Perceptron& network, int rows) {
  for (int layer = 0; layer < shape_.layers(); ++layer) {
    const Matrix& weights = network.layers_[layer].weights;
    multiply(values_[layer], weights, weights.row(shape_.inputs_of(layer)), rows,
             values_[layer + 1]);
    if (layer < shape_.depth) apply_leaky_relu(values_[layer + 1], rows);
  }
}

bool Pass::backward(const Perceptron& network, int rows, std::span<std::int64_t> sums) {
  // Most passes only go forward, so the first to go back makes room for that.
  if (deltas_.empty()) {
    deltas_.assign(2, Matrix(max_rows_, shape_.hidden));
    for (int layer = 0; layer < shape_.layers(); ++layer)
      gradients_.emplace_back(shape_.inputs_of(layer) + 1, shape_.outputs_of(layer));
  }
  bool fits = true;
  const Matrix* delta = &values_.back();
  for (int layer = shape_.depth; layer >= 0; --layer) {
    const int offset = shape_.offset_of(layer);
    multiply_transposed(values_[layer], *delta, rows, gradients_[layer]);
    fits &= add_fixed_point(gradients_[layer],
                            sums.subspan(offset, shape_.offset_of(layer + 1) - offset));
    if (layer == 0) break;
    Matrix& earlier = deltas_[layer % 2];
    multiply(*delta, network.layers_[layer].transposed, nullptr, rows, earlier);
    differentiate_leaky_relu(values_[layer], rows, earlier);
    delta = &earlier;
  }
  return fits;
}

}  // namespace lockstep
