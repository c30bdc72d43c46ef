#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/nn/adamw.hpp"
#include "lockstep/nn/feature_table.hpp"
#include "lockstep/nn/shape.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep {

struct GpuState;

/// The GPU's side of `Networks`. kernels/nn defines it, and a file in kernels/learn instantiates
/// the templates for each learner's tasks.
class GpuNetworks {
 public:
  /// With `is_plain`, it leaves out the kernels for Hopper. `counts` are the optimiser's.
  GpuNetworks(const Backend& backend, std::span<const Shape> shapes, FeatureView table,
              Batch largest, bool is_plain, const OptimiserCounts* counts);

  [[nodiscard]] const char* path() const;
  [[nodiscard]] int members_that_fill(Batch batch) const;
  void load(std::span<const float> parameters);
  void optimiser_step(const AdamW& step);

  template <class ForwardTask>
  void forward_steps(int network, int items, int steps, const ForwardTask& task,
                     GpuNetworks& partner);

  template <class Objective>
  void gradient(Batch batch, const Objective& objective, std::span<std::int64_t> sums);

 private:
  std::shared_ptr<GpuState> state_;
};

}  // namespace lockstep
