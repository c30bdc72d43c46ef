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

/// Networks over one feature table, trained on the same batches. Each rank holds the same
/// parameters. tasks.hpp says what a ForwardTask and an Objective are.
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
  /// Makes networks whose parameters are 0 until they are set. No minibatch may exceed `largest`.
  Networks(const Backend& backend, std::vector<Shape> shapes, const FeatureTable& table,
           Batch largest, const NetworkSettings& settings);

  /// The kernels in use: "cpu", "general" or "fused". The last two give the same bits.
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

  /// Runs a paired task on this network and on `partner`'s, which has the same shapes and settings.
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
    gradient(batch, objective, all());
  }
  /// Each network's summed gradient, in GradientUnits, followed by its number of faults.
  [[nodiscard]] std::vector<std::int64_t> gradient_sums() const;

  /// One step along the mean gradient of `batch_rows` rows, which is clipped for each network
  /// apart. The rate is read in device memory.
  void optimiser_step(int batch_rows, const float* learning_rate) {
    optimiser_step(batch_rows, learning_rate, all());
  }

  /// Many gradients, each with its step, over the batches of `all_lanes` lanes. `minibatch(i)`
  /// gives this rank's Batch and the Objective. No network waits for another's, so on GPUs one
  /// learns while the gradient of the other is on its way between the ranks.
  template <class Minibatch>
  void learn(int updates, int all_lanes, const float* learning_rate, Minibatch minibatch) {
    const bool hides = hides_all_reduce(std::int64_t{all_lanes} * minibatch(0).first.rows);
    const int chains = with_side(*this, [&](const auto& side) { return side.chains(hides); });
    backend_.device->side_by_side(chains, updates, [&](int chain, int update) {
      const auto [batch, objective] = minibatch(update);
      const Range networks = shard(all().size(), chains, chain);
      gradient(batch, objective, networks);
      optimiser_step(all_lanes * batch.rows, learning_rate, networks);
    });
  }

  /// Each network's counts of steps and faults, in device memory. They are the same on all ranks.
  [[nodiscard]] std::span<const OptimiserCounts> counts() const { return counts_.span(); }

  [[nodiscard]] Snapshot save() const;
  void restore(const Snapshot& saved);

 private:
  [[nodiscard]] Range all() const { return {0, std::ssize(shapes_)}; }

  /// Whether a network's gradient over so many rows of all ranks takes long enough to be worth a
  /// second all-reduce. All ranks say the same.
  [[nodiscard]] bool hides_all_reduce(std::int64_t all_rows) const;
  [[nodiscard]] std::span<std::int64_t> sums_of(Range networks) const;

  template <class Objective>
  void gradient(Batch batch, const Objective& objective, Range networks) {
    with_side(*this, [&]<class Side>(Side& side) {
      if constexpr (std::is_same_v<Side, CpuNetworks>) {
        side.gradient(batch, objective, sums_.span());
      } else {
        side.gradient(batch, objective, networks);
      }
    });
    backend_.sum(sums_of(networks));
  }
  void optimiser_step(int batch_rows, const float* learning_rate, Range networks);

  const Backend& backend_;
  std::vector<Shape> shapes_;
  std::vector<int> offsets_;  ///< Where each network's parameters begin, and last their count.
  NetworkSettings settings_;
  Buffer<float> parameters_;
  Buffer<float> means_;
  Buffer<float> variances_;
  Buffer<std::int64_t> sums_;  ///< Each network's gradient sums in turn, as AdamW takes them.
  Buffer<OptimiserCounts> counts_;
  std::variant<CpuNetworks, GpuNetworks> side_;
};

}  // namespace lockstep
