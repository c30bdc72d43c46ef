#pragma once

#include "lockstep/data/robust_scaling.hpp"
#include "lockstep/model/predictor.hpp"
#include "lockstep/nn/perceptron.hpp"

namespace lockstep {

/// The stored form of a NetworkPredictor. The last layer gives predictions in the labels' unit.
Snapshot network_model(const RobustScaling& scaling, const Shape& shape,
                       std::vector<float> parameters);

/// A perceptron with one output, on robust z-scores. With no hidden layer it is a linear model.
class NetworkPredictor final : public Predictor {
 public:
  explicit NetworkPredictor(const Snapshot& model);

  [[nodiscard]] int features() const override { return network_.shape().features; }
  [[nodiscard]] std::vector<float> margins(std::span<const float> rows) const override;
  [[nodiscard]] std::vector<float> margins_on(Device& device, const DeviceRows& rows,
                                              int count) const override;
  [[nodiscard]] std::vector<float> swap_effects(std::span<const float> row,
                                                std::span<const float> other) const override;
  /// Contributions by DeepLIFT's rescale rule, against a row of the training medians, whose
  /// prediction is the base.
  [[nodiscard]] std::vector<double> contributions(std::span<const float> rows) const override;
  std::string add_to(OnnxGraph& graph, const std::string& rows) const override;

 private:
  /// By layer: the value of each unit before its activation, in double precision.
  using Sums = std::vector<std::vector<double>>;

  [[nodiscard]] Sums sums_of(std::span<const float> scores) const;

  RobustScaling scaling_;
  std::vector<float> parameters_;
  Perceptron network_;
};

}  // namespace lockstep
