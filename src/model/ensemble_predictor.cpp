#include "lockstep/model/ensemble_predictor.hpp"

#include "lockstep/model/onnx_graph.hpp"

namespace lockstep {
namespace {

std::string folder_of_part(std::size_t index) { return "parts/" + std::to_string(index); }

/// The weighted sum of the vectors that `of` gives for the parts' models.
template <class Of>
auto weighted_sum(std::span<const EnsemblePredictor::Part> parts, Of of) {
  std::vector<double> sums;
  for (const auto& [model, weight] : parts) {
    const auto terms = of(*model);
    sums.resize(terms.size());
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * terms[i];
  }
  return std::invoke_result_t<Of, const Predictor&>(sums.begin(), sums.end());
}

}  // namespace

Snapshot blend_model(std::span<const Snapshot> parts, std::vector<double> weights) {
  Snapshot model;
  model.put("kind", std::string("blend"));
  for (std::size_t i = 0; i < parts.size(); ++i) model.put_folder(folder_of_part(i), parts[i]);
  model.put("weights", std::move(weights));
  return model;
}

EnsemblePredictor::EnsemblePredictor(const Snapshot& model) {
  for (const double weight : model.get<double>("weights"))
    parts_.push_back({load_predictor(model.folder(folder_of_part(parts_.size()))), weight});
}

std::vector<int> EnsemblePredictor::categorical_columns() const {
  for (const Part& part : parts_) {
    if (std::vector<int> columns = part.model->categorical_columns(); !columns.empty())
      return columns;
  }
  return {};
}

std::vector<float> EnsemblePredictor::margins(std::span<const float> rows) const {
  return weighted_sum(parts_, [&](const Predictor& model) { return model.margins(rows); });
}

std::vector<float> EnsemblePredictor::margins_on(Device& device, const DeviceRows& rows,
                                                 int count) const {
  return weighted_sum(
      parts_, [&](const Predictor& model) { return model.margins_on(device, rows, count); });
}

std::vector<float> EnsemblePredictor::swap_effects(std::span<const float> row,
                                                   std::span<const float> other) const {
  return weighted_sum(parts_,
                      [&](const Predictor& model) { return model.swap_effects(row, other); });
}

std::vector<double> EnsemblePredictor::contributions(std::span<const float> rows) const {
  return weighted_sum(parts_, [&](const Predictor& model) { return model.contributions(rows); });
}

std::string EnsemblePredictor::add_to(OnnxGraph& graph, const std::string& rows) const {
  std::vector<std::string> terms;
  for (const auto& [model, weight] : parts_)
    terms.push_back(graph.apply("Mul", {model->add_to(graph, rows),
                                        graph.constant(std::array{static_cast<float>(weight)})}));
  return graph.apply("Sum", terms);
}

}  // namespace lockstep
