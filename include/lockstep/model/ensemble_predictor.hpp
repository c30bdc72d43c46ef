#pragma once

#include "lockstep/model/predictor.hpp"

namespace lockstep {

/// The stored form of a blend: models with one output each, and their weights.
Snapshot blend_model(std::span<const Snapshot> parts, std::vector<double> weights);

/// A weighted sum of models with one output each: the parts of a blend, or the seeds of a fold.
class EnsemblePredictor final : public Predictor {
 public:
  struct Part {
    SharedPredictor model;
    double weight = 0;
  };

  explicit EnsemblePredictor(std::vector<Part> parts) : parts_(std::move(parts)) {}
  /// Loads a stored blend.
  explicit EnsemblePredictor(const Snapshot& model);

  [[nodiscard]] int features() const override { return parts_[0].model->features(); }
  [[nodiscard]] std::vector<int> categorical_columns() const override;
  [[nodiscard]] std::vector<float> margins(std::span<const float> rows) const override;
  [[nodiscard]] std::vector<float> margins_on(Device& device, const DeviceRows& rows,
                                              int count) const override;
  [[nodiscard]] std::vector<float> swap_effects(std::span<const float> row,
                                                std::span<const float> other) const override;
  [[nodiscard]] std::vector<double> contributions(std::span<const float> rows) const override;
  std::string add_to(OnnxGraph& graph, const std::string& rows) const override;

 private:
  std::vector<Part> parts_;
};

}  // namespace lockstep
