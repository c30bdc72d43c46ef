#include "support/reference_network.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/core/shard.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep::inline support {
namespace {

struct LayerParts {
  Range weights;
  Range biases;
};

std::vector<LayerParts> layers_of(std::span<const Shape> shapes) {
  std::vector<LayerParts> layers;
  std::int64_t next = 0;
  for (const Shape& shape : shapes) {
    for (int layer = 0; layer < shape.layers(); ++layer) {
      const std::int64_t biases =
          next + std::int64_t{shape.inputs_of(layer)} * shape.outputs_of(layer);
      layers.push_back({{next, biases}, {biases, biases + shape.outputs_of(layer)}});
      next = layers.back().biases.end;
    }
  }
  return layers;
}

/// NaN counts as the worst of all.
double worse(double a, double b) { return std::isnan(b) || b > a ? b : a; }

}  // namespace

std::vector<double> reference_outputs(const Shape& shape, std::span<const double> parameters,
                                      std::vector<double> input) {
  const double* next = parameters.data();
  for (int layer = 0; layer < shape.layers(); ++layer) {
    std::vector<double> output(shape.outputs_of(layer));
    input.push_back(1);
    for (const double value : input) {
      for (double& sum : output) sum += value * *next++;
    }
    for (double& value : output) value *= layer < shape.depth && value < 0 ? 0.01 : 1;
    input = std::move(output);
  }
  return input;
}

std::vector<float> random_parameters(std::span<const Shape> shapes, Dice& dice) {
  std::vector<float> parameters;
  for (const auto& [weights, biases] : layers_of(shapes)) {
    const double inputs = static_cast<double>(weights.size()) / static_cast<double>(biases.size());
    while (std::ssize(parameters) < biases.end) {
      const double scale = std::ssize(parameters) < weights.end ? std::sqrt(1.5 / inputs) : 0.2;
      parameters.push_back(static_cast<float>(scale * dice.normal()));
    }
  }
  return parameters;
}

void avoid_kinks(std::span<const Shape> shapes, std::vector<float>& parameters) {
  for (const auto& [weights, biases] : layers_of(shapes)) {
    for (std::int64_t i = weights.begin; i < weights.end; ++i) parameters[i] *= 0.15F;
    for (std::int64_t i = biases.begin; i < biases.end; ++i) parameters[i] = i % 3 == 0 ? -1 : 1;
  }
}

std::vector<float> random_floats(std::size_t count, Dice& dice) {
  std::vector<float> values(count);
  for (float& value : values) value = dice.normal_float();
  return values;
}

std::vector<double> widened(std::span<const float> values) {
  return {values.begin(), values.end()};
}

std::vector<double> gradient_values(std::span<const std::int64_t> sums) {
  std::vector<double> values(sums.size() - 1);
  std::transform(sums.begin(), sums.end() - 1, values.begin(), GradientUnits::value);
  return values;
}

double finite_difference_error(std::span<const Shape> shapes, const std::vector<double>& parameters,
                               const std::vector<double>& gradient,
                               const std::function<double(const std::vector<double>&)>& loss) {
  constexpr double kStep = 1e-8;
  Dice dice(1);
  double worst = 0;
  for (const LayerParts& layer : layers_of(shapes)) {
    for (const Range part : {layer.weights, layer.biases}) {
      std::vector<double> up = parameters;
      std::vector<double> down = parameters;
      double slope = 0;
      double squares = 0;
      for (std::int64_t i = part.begin; i < part.end; ++i) {
        const double direction = dice.normal();
        up[i] += kStep * direction;
        down[i] -= kStep * direction;
        slope += direction * gradient[i];
        squares += gradient[i] * gradient[i];
      }
      worst = worse(worst,
                    std::abs((loss(up) - loss(down)) / (2 * kStep) - slope) / std::sqrt(squares));
    }
  }
  return worst;
}

double worst_layer_error(std::span<const Shape> shapes, const std::vector<double>& a,
                         const std::vector<double>& b) {
  double worst = 0;
  for (const LayerParts& layer : layers_of(shapes)) {
    for (const Range part : {layer.weights, layer.biases}) {
      double error = 0;
      double length = 0;
      for (std::int64_t i = part.begin; i < part.end; ++i) {
        error += (a[i] - b[i]) * (a[i] - b[i]);
        length += b[i] * b[i];
      }
      worst = worse(worst, std::sqrt(error / length));
    }
  }
  return worst;
}

}  // namespace lockstep::inline support
