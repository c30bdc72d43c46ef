#include "lockstep/nn/shape.hpp"

#include <cmath>

#include "lockstep/core/random.hpp"

namespace lockstep {
namespace {

constexpr double kLastLayerGain = 0.01;

}  // namespace

int Shape::offset_of(int layer) const {
  int offset = 0;
  for (int before = 0; before < layer; ++before) {
    offset += (inputs_of(before) + 1) * outputs_of(before);
  }
  return offset;
}

std::vector<int> parameter_offsets(std::span<const Shape> shapes) {
  std::vector<int> offsets{0};
  for (const Shape& shape : shapes) offsets.push_back(offsets.back() + shape.parameter_count());
  return offsets;
}

std::vector<float> initial_parameters(std::span<const Shape> shapes, std::uint64_t seed,
                                      int stream) {
  std::vector<float> parameters;
  for (const Shape& shape : shapes) {
    for (int layer = 0; layer < shape.layers(); ++layer) {
      const double gain = layer == shape.depth ? kLastLayerGain : std::numbers::sqrt2;
      const double deviation = gain / std::sqrt(shape.inputs_of(layer));
      for (int i = 0; i < shape.inputs_of(layer) * shape.outputs_of(layer); ++i) {
        const RandomWords words = random_words(
            seed, Purpose::kInitialWeight, static_cast<std::uint32_t>(parameters.size()), stream);
        parameters.push_back(static_cast<float>(deviation * normal(words[0], words[1])));
      }
      parameters.resize(parameters.size() + shape.outputs_of(layer));
    }
  }
  return parameters;
}

}  // namespace lockstep
