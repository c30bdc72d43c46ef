#include "lockstep/model/network_predictor.hpp"

#include <numeric>
#include "lockstep/core/shard.hpp"
#include "lockstep/model/onnx_graph.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kRowsInAPass = 128;

double leaky_relu(double sum) { return sum > 0 ? sum : kLeakySlope * sum; }

/// The slope of the activation's chord between two sums.
double chord_slope(double sum, double base) {
  if ((sum > 0) == (base > 0)) return sum > 0 ? 1 : kLeakySlope;
  return (leaky_relu(sum) - leaky_relu(base)) / (sum - base);
}

}  // namespace

Snapshot network_model(const RobustScaling& scaling, const Shape& shape,
                       std::vector<float> parameters) {
  Snapshot model;
  model.put("kind", std::string("network"));
  model.put("shapes", std::array{shape});
  model.put("parameters", std::move(parameters));
  model.put("feature_median", scaling.median);
  model.put("feature_scale", scaling.scale);
  return model;
}

NetworkPredictor::NetworkPredictor(const Snapshot& model)
    : scaling_{model.get<float>("feature_median"), model.get<float>("feature_scale")},
      parameters_(model.get<float>("parameters")),
      network_(model.one<Shape>("shapes")) {
  network_.load(parameters_);
}

std::vector<float> NetworkPredictor::margins(std::span<const float> rows) const {
  const std::int64_t width = features();
  std::vector<float> all(rows.size() / width);
  Pass pass(network_.shape(), static_cast<int>(std::min(std::ssize(all), kRowsInAPass)));
  std::vector<float> scores(width);
  for (std::int64_t first = 0; first < std::ssize(all); first += kRowsInAPass) {
    const auto count = static_cast<int>(std::min(std::ssize(all) - first, kRowsInAPass));
    for (int row = 0; row < count; ++row) {
      scaling_.apply(rows.subspan((first + row) * width, width), scores.data(), width);
      pass.set_input(row, scores.data(), nullptr);
    }
    pass.forward(network_, count);
    for (int row = 0; row < count; ++row) all[first + row] = pass.output(row)[0];
  }
  return all;
}

std::vector<float> NetworkPredictor::swap_effects(std::span<const float> row,
                                                  std::span<const float> other) const {
  // The last of these rows is the row as it is.
  std::vector<float> rows;
  for (std::size_t i = 0; i <= row.size(); ++i) rows.insert(rows.end(), row.begin(), row.end());
  for (std::size_t i = 0; i < row.size(); ++i) rows[i * row.size() + i] = other[i];
  std::vector<float> changes = margins(rows);
  const float unchanged = changes.back();
  changes.pop_back();
  for (float& change : changes) change -= unchanged;
  return changes;
}

NetworkPredictor::Sums NetworkPredictor::sums_of(std::span<const float> scores) const {
  const Shape& shape = network_.shape();
  Sums sums;
  std::vector<double> inputs(scores.begin(), scores.end());
  for (int layer = 0; layer < shape.layers(); ++layer) {
    std::vector<double>& own = sums.emplace_back(shape.outputs_of(layer));
    const float* weight = &parameters_[shape.offset_of(layer)];
    inputs.push_back(1);
    for (const double input : inputs) {
      for (double& sum : own) sum += input * *weight++;
    }
    inputs.resize(own.size());
    std::ranges::transform(own, inputs.begin(), leaky_relu);
  }
  return sums;
}

std::vector<double> NetworkPredictor::contributions(std::span<const float> rows) const {
  const Shape& shape = network_.shape();
  std::vector<float> scores(features());
  const Sums base = sums_of(scores);
  std::vector<double> terms;
  for (; !rows.empty(); rows = rows.subspan(scores.size())) {
    scaling_.apply(rows.first(scores.size()), scores.data(), scores.size());
    const Sums sums = sums_of(scores);
    // The output's change for each unit of change in a layer's sums, from the last layer back.
    std::vector<double> slopes{1};
    for (int layer = shape.depth; layer >= 0; --layer) {
      std::vector<double> earlier(shape.inputs_of(layer));
      for (std::size_t in = 0; in < earlier.size(); ++in) {
        const float* weights = &parameters_[shape.offset_of(layer) + in * slopes.size()];
        earlier[in] =
            std::inner_product(slopes.begin(), slopes.end(), weights, 0.0) *
            (layer > 0 ? chord_slope(sums[layer - 1][in], base[layer - 1][in]) : scores[in]);
      }
      slopes = std::move(earlier);
    }
    terms.insert(terms.end(), slopes.begin(), slopes.end());
    terms.push_back(base.back()[0]);
  }
  return terms;
}

std::string NetworkPredictor::add_to(OnnxGraph& graph, const std::string& rows) const {
  const auto scalar = [&](float value) { return graph.constant(std::array{value}); };
  std::string scores =
      graph.apply("Mul", {graph.apply("Sub", {rows, graph.constant(scaling_.median)}),
                          graph.constant(scaling_.scale)});
  scores = graph.apply("Where", {graph.apply("IsNaN", {scores}), scalar(0), scores});
  scores = graph.apply("Max", {graph.apply("Min", {scores, scalar(RobustScaling::kClip)}),
                               scalar(-RobustScaling::kClip)});
  return graph.apply_network(network_.shape(), parameters_, scores);
}

}  // namespace lockstep
