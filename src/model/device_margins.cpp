#include "lockstep/model/device_margins.hpp"

#include "lockstep/device/for_each.hpp"
#include "lockstep/model/forest_predictor.hpp"
#include "lockstep/model/network_predictor.hpp"

namespace lockstep {
namespace {

/// Rows go through a network in pieces, of about so many values in its widest layer.
constexpr int kValuesInAPiece = 1 << 22;

}  // namespace

std::vector<float> ForestPredictor::margins_on(Device& device, const DeviceRows& rows,
                                               int count) const {
  const Buffer nodes(device, forest_.nodes);
  const Buffer roots(device, forest_.roots);
  const Buffer intercepts(device, forest_.intercepts);
  const Buffer<float> margins(device, std::size_t{1} * count * outputs(), "predictions");
  for_each(device, count * outputs(),
           SumLeaves{rows, nodes.data(), roots.data(), static_cast<int>(roots.size()),
                     intercepts.data(), outputs(), margins.data()});
  return margins.download();
}

std::vector<float> NetworkPredictor::margins_on(Device& device, const DeviceRows& rows,
                                                int count) const {
  const Shape& shape = network_.shape();
  const Buffer medians(device, scaling_.median);
  const Buffer scales(device, scaling_.scale);
  const Buffer parameters(device, parameters_);
  const int widest = std::max(shape.features, shape.hidden);
  const int piece = std::min(count, divide_up(kValuesInAPiece, widest));
  Buffer<float> in(device, std::size_t{1} * piece * widest, "predictions");
  Buffer<float> out(device, in.size(), "predictions");
  const Buffer<float> margins(device, count, "predictions");
  const bool fuses = multiply_fuses();
  for (int first = 0; first < count; first += piece) {
    const int own = std::min(piece, count - first);
    for_each(device, own * shape.features,
             WriteScores{{rows, medians.data(), scales.data(), first, shape.features}, in.data()});
    for (int layer = 0; layer < shape.layers(); ++layer) {
      const bool is_hidden = layer < shape.depth;
      for_each(device, own * shape.outputs_of(layer),
               ApplyLayer{in.data(), shape.inputs_of(layer),
                          parameters.data() + shape.offset_of(layer), shape.outputs_of(layer),
                          is_hidden, fuses, is_hidden ? out.data() : margins.data() + first});
      std::swap(in, out);
    }
  }
  return margins.download();
}

}  // namespace lockstep
