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
  /// `is_plain` leaves out the kernels for Hopper. `sums` and `counts` are those of each network's
  /// AdamW in turn.
  GpuNetworks(const Backend& backend, std::span<const Shape> shapes, FeatureView table,
              Batch largest, bool is_plain, std::span<std::int64_t> sums,
              const OptimiserCounts* counts);

  [[nodiscard]] const char* path() const;
  [[nodiscard]] int members_that_fill(Batch batch) const;
  /// How many chains of launches to run: 1 where the networks do best together, or else one each.
  [[nodiscard]] int chains(bool hides_all_reduce) const;
  void load(std::span<const float> parameters);
  void optimiser_step(std::span<const AdamW> steps, Range networks);

  template <class ForwardTask>
  void forward_steps(int network, int items, int steps, const ForwardTask& task,
                     GpuNetworks& partner);

  template <class Objective>
  void gradient(Batch batch, const Objective& objective, Range networks);

 private:
  std::shared_ptr<GpuState> state_;
};

}  // namespace lockstep
