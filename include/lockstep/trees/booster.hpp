#pragma once

#include <array>
#include <vector>

#include "lockstep/trees/grower.hpp"

namespace lockstep {

/// What a rank's rows should come to, in the order of its RowSource.
struct Targets {
  Loss loss = Loss::kSquaredError;
  int outputs = 1;
  std::vector<float> labels;
  std::vector<float> weights;  ///< Each row's weight; empty unless `is_weighted`.
  bool is_weighted = false;
};

/// Gradient boosting. The forest has the same bits on CPU and GPU, at any rank count.
class Booster {
 public:
  Booster(const Backend& backend, const RowSource& source, const Cuts& cuts, const Targets& targets,
          const TreeSettings& settings, std::uint64_t seed, SharedBins* bins = nullptr);

  /// Adds a tree for each output.
  void boost();

  [[nodiscard]] const Forest& forest() const { return forest_; }
  [[nodiscard]] const BinMatrix& matrix() const { return grower_.matrix(); }
  /// The forest's weighted mean loss in training, and in validation.
  [[nodiscard]] const std::array<double, 2>& losses() const { return losses_; }

  /// The first output's margins for this rank's validation rows.
  [[nodiscard]] std::vector<float> validation_margins() const;

  /// The booster's state for a checkpoint. It is complete on the root alone.
  [[nodiscard]] Snapshot save() const;
  void restore(const Snapshot& saved);

 private:
  void differentiate();
  [[nodiscard]] std::span<float> margins_of(int output) const;

  const Backend& backend_;
  Forest forest_;
  std::int64_t all_rows_;
  Range training_;  ///< This rank's share of all ranks' training rows.
  /// The sums of the weights in training and in validation, and of their squares in training.
  std::vector<double> total_weights_;
  Buffer<float> labels_;
  Buffer<float> weights_;
  Buffer<float> margins_;
  Buffer<QuantisedGradient> gradients_;
  Buffer<std::int64_t> reduced_;
  LossRows rows_;
  bool has_unit_hessians_;
  GradientScale scale_;
  std::array<double, 2> losses_{};
  Grower grower_;
};

}  // namespace lockstep
