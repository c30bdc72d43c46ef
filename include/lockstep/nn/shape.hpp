#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

namespace lockstep {

inline constexpr float kLeakySlope = 0.01F;
inline constexpr int kMaxDepth = 8;

/// A perceptron with leaky ReLU between its layers. Its parameters lie layer after layer, each an
/// [inputs][outputs] matrix and then a row of biases. Checkpoints hold this byte for byte.
struct Shape {
  std::int32_t features = 0;  ///< Inputs from a row of the feature table.
  std::int32_t extras = 0;    ///< Inputs after the features, such as the account.
  std::int32_t hidden = 0;
  std::int32_t depth = 0;  ///< Hidden layers.
  std::int32_t outputs = 0;

  [[nodiscard]] int layers() const { return depth + 1; }
  [[nodiscard]] int inputs_of(int layer) const { return layer == 0 ? features + extras : hidden; }
  [[nodiscard]] int outputs_of(int layer) const { return layer == depth ? outputs : hidden; }
  /// Where a layer's parameters begin.
  [[nodiscard]] int offset_of(int layer) const;
  [[nodiscard]] int parameter_count() const { return offset_of(layers()); }
  auto operator<=>(const Shape&) const = default;
};

/// Where each network's parameters begin when they lie end to end, and last their total.
std::vector<int> parameter_offsets(std::span<const Shape> shapes);

/// He's initialisation, but for small last layers, so that outputs start near zero. `stream` tells
/// apart sets of networks with one seed.
std::vector<float> initial_parameters(std::span<const Shape> shapes, std::uint64_t seed,
                                      int stream);

}  // namespace lockstep
