// Networks in plain float64 loops, to hold the real ones against.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "lockstep/nn/shape.hpp"
#include "support/markets.hpp"

namespace lockstep::inline support {

std::vector<double> reference_outputs(const Shape& shape, std::span<const double> parameters,
                                      std::vector<double> input);

/// Unlike a fresh network's, these give outputs and biases of order 1.
std::vector<float> random_parameters(std::span<const Shape> shapes, Dice& dice);
/// Shrinks the weights and sets hidden biases to 1 or -1, so that no unit comes near 0.
void avoid_kinks(std::span<const Shape> shapes, std::vector<float>& parameters);
std::vector<float> random_floats(std::size_t count, Dice& dice);
std::vector<double> widened(std::span<const float> values);

/// Sums in GradientUnits as numbers, without their count of faults.
std::vector<double> gradient_values(std::span<const std::int64_t> sums);

/// The worst error of `gradient` against central differences of `loss`, over a random direction in
/// each layer's weights and biases, relative to that part's length.
double finite_difference_error(std::span<const Shape> shapes, const std::vector<double>& parameters,
                               const std::vector<double>& gradient,
                               const std::function<double(const std::vector<double>&)>& loss);

/// The worst |a - b| / |b| over the layers.
double worst_layer_error(std::span<const Shape> shapes, const std::vector<double>& a,
                         const std::vector<double>& b);

}  // namespace lockstep::inline support
