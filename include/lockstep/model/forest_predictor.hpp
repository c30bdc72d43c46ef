#pragma once

#include "lockstep/model/predictor.hpp"

namespace lockstep {

/// Boosted trees as a Predictor.
class ForestPredictor final : public Predictor {
 public:
  explicit ForestPredictor(Forest forest) : forest_(std::move(forest)) {}

  [[nodiscard]] int features() const override { return forest_.columns(); }
  [[nodiscard]] int outputs() const override { return forest_.outputs(); }
  [[nodiscard]] Loss loss() const override { return forest_.loss; }
  [[nodiscard]] std::vector<int> categorical_columns() const override;
  [[nodiscard]] const Forest* forest() const override { return &forest_; }
  [[nodiscard]] std::vector<float> margins(std::span<const float> rows) const override {
    return forest_.margins(rows);
  }
  [[nodiscard]] std::vector<float> margins_on(Device& device, const DeviceRows& rows,
                                              int count) const override;
  [[nodiscard]] std::vector<float> swap_effects(std::span<const float> row,
                                                std::span<const float> other) const override;
  /// SHAP values, as XGBoost's `pred_contribs` gives them.
  [[nodiscard]] std::vector<double> contributions(std::span<const float> rows) const override;
  std::string add_to(OnnxGraph& graph, const std::string& rows) const override;

 private:
  Forest forest_;
};

}  // namespace lockstep
