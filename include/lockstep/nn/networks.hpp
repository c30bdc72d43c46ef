#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/core/build.hpp"
#include "lockstep/core/snapshot.hpp"
#include "lockstep/nn/cpu_networks.hpp"
#include "lockstep/nn/gpu_networks.hpp"
#include "lockstep/nn/settings.hpp"

namespace lockstep {

/// One parameter's move towards its leader. A share of 1 copies it exactly.
struct Follow {
  float* parameters = nullptr;
  const float* leaders = nullptr;
  const float* share = nullptr;

  LOCKSTEP_HD void operator()(int i) const {
    parameters[i] = (1 - *share) * parameters[i] + *share * leaders[i];
  }
};

/// Networks over one feature table, trained by one optimiser. Each rank holds the same parameters.
/// tasks.hpp says what a ForwardTask and an Objective are.
class Networks {
  /// Calls `use` on the back end's side.
  template <class Self, class Use>
  static auto with_side(Self& self, Use use) {
    if constexpr (kCudaBuilt) {
      return std::visit(use, self.side_);
    } else {
      return use(std::get<CpuNetworks>(self.side_));
    }
  }

 public:
  /// No minibatch may be larger than `largest`. The parameters are 0 until they are set.
  Networks(const Backend& backend, std::vector<Shape> shapes, const FeatureTable& table,
           Batch largest, const NetworkSettings& settings);

  /// "cpu", "general" or "fused". The last two give the same bits.
  [[nodiscard]] std::string path() const;
  /// How many members' minibatches of this size it takes to fill the device.
  [[nodiscard]] int members_that_fill(Batch batch) const {
    return with_side(*this, [&](const auto& side) { return side.members_that_fill(batch); });
  }
  [[nodiscard]] const std::vector<Shape>& shapes() const { return shapes_; }

  [[nodiscard]] std::vector<float> parameters() const { return parameters_.download(); }
  void set_parameters(const std::vector<float>& values);

  /// Moves the parameters a share of the way to `leader`'s. The share is read in device memory.
  void follow(const Networks& leader, const float* share);

  template <class ForwardTask>
  void forward_steps(int network, int items, int steps, const ForwardTask& task) {
    static_assert(!PairedTask<ForwardTask>);
    with_side(*this, [&](auto& side) { side.forward_steps(network, items, steps, task, side); });
  }

  /// `partner` has the same shapes and settings.
  template <PairedTask ForwardTask>
  void forward_steps(int network, int items, int steps, const ForwardTask& task,
                     Networks& partner) {
    with_side(*this, [&]<class Side>(Side& side) {
      side.forward_steps(network, items, steps, task, std::get<Side>(partner.side_));
    });
  }

  /// Sums the gradient over all ranks' batches.
  template <class Objective>
  void gradient(Batch batch, const Objective& objective) {
    with_side(*this, [&](auto& side) { side.gradient(batch, objective, sums_.span()); });
    backend_.sum(sums_.span());
  }
  /// That sum, in GradientUnits, and then its number of faults.
  [[nodiscard]] std::vector<std::int64_t> gradient_sums() const { return sums_.download(); }

  /// One step along the mean gradient of `batch_rows` rows. The rate is read in device memory.
  void optimiser_step(int batch_rows, const float* learning_rate);

  /// In device memory, and the same on all ranks.
  [[nodiscard]] const OptimiserCounts* counts() const { return counts_.data(); }

  [[nodiscard]] Snapshot save() const;
  void restore(const Snapshot& saved);

 private:
  const Backend& backend_;
  std::vector<Shape> shapes_;
  NetworkSettings settings_;
  Buffer<float> parameters_;
  Buffer<float> means_;
  Buffer<float> variances_;
  Buffer<std::int64_t> sums_;
  Buffer<OptimiserCounts> counts_;
  std::variant<CpuNetworks, GpuNetworks> side_;
};

}  // namespace lockstep
