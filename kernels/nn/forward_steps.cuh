// A forward task in one launch: for a rollout, the network, sampling and market step of every step.
#pragma once

#include "nn/forward.cuh"

namespace lockstep {

/// Whether the task may begin before the kernel in front of it has ended.
template <class ForwardTask>
LOCKSTEP_DEVICE bool is_early(const ForwardTask& task) {
  if constexpr (requires { task.is_early; }) {
    return task.is_early;
  } else {
    return false;
  }
}

/// The reading of this thread's own row, for which its whole quad works.
template <class Forward, class ForwardTask, class Cue>
LOCKSTEP_DEVICE auto read_own_row(Forward& forward, const ForwardTask& task, const Cue& cue,
                                  bool is_first) {
  QuadRow outputs[Forward::kRowsPerQuad];
  QuadRow partners[Forward::kRowsPerQuad];
  if constexpr (PairedTask<ForwardTask>) forward.run(1, partners, is_first);
  if (is_first && is_early(task)) forward.start();
  forward.run(0, outputs, is_first);
  const auto read = [&](int row) {
    if constexpr (PairedTask<ForwardTask>) {
      return task.read(shuffle(cue, row, 4), outputs[row], partners[row]);
    } else {
      return task.read(shuffle(cue, row, 4), outputs[row]);
    }
  };
  const auto first = read(0);
  if constexpr (Forward::kRowsPerQuad == 1) {
    return first;
  } else {
    const auto second = read(1);
    return thread_in_quad() == 0 ? first : second;
  }
}

template <class Forward, class ForwardTask>
LOCKSTEP_DEVICE void step_items(Forward& forward, const FeatureView& table, int items, int per_warp,
                                int steps, const ForwardTask& task) {
  constexpr int kRows = Forward::kRowsPerQuad;
  const int per_block = static_cast<int>(blockDim.x) / kWarp * per_warp;
  const int in_warp = thread_in_quad() % kRows * 8 + fragment_row();
  const int own = warp_in_block() * per_warp + min(in_warp, per_warp - 1);
  const int start = static_cast<int>(blockIdx.x) * per_block;
  for (int first = start; first < items; first += static_cast<int>(gridDim.x) * per_block) {
    const bool has_item = thread_in_quad() < kRows && in_warp < per_warp && first + own < items;
    auto item = task.load(min(first + own, items - 1));
    for (int step = 0; step < steps; ++step) {
      const Input input = task.input(item);
      forward.set_input(input);
      // A forward task mostly goes on to the next row.
      if (has_item && step + 1 < steps) prefetch_row(table, input.row + 1);
      const auto reading =
          read_own_row(forward, task, task.cue(item, step), first == start && step == 0);
      if (has_item) task.advance(item, step, reading);
      __syncwarp();
    }
  }
}

/// A quad of threads owns one or two items for all their steps, so no sum crosses items.
template <class Forward, class ForwardTask>
struct ForwardStepsKernel {
  static constexpr int kThreads = Forward::kMostThreads;
  static constexpr int kLeastBlocks = Forward::kLeastBlocks;

  GpuView view;
  const std::byte* partner_weights;
  int network;
  int items;
  int per_warp;
  int steps;
  ForwardTask task;

  LOCKSTEP_DEVICE void operator()() const {
    if constexpr (Forward::kCanRun) {
      extern __shared__ __align__(1024) std::byte forward_memory[];
      const std::byte* sets[PairedTask<ForwardTask> ? 2 : 1] = {view.packed_weights};
      if constexpr (PairedTask<ForwardTask>) sets[1] = partner_weights;
      Forward forward(view, view.geometry.networks[network], sets, forward_memory);
      if (!is_early(task)) forward.start();
      step_items(forward, view.table, items, per_warp, steps, task);
    } else {
      __trap();
    }
  }
};

template <class ForwardTask>
void GpuNetworks::forward_steps(int network, int items, int steps, const ForwardTask& task,
                                GpuNetworks& partner) {
  constexpr int kSets = PairedTask<ForwardTask> ? 2 : 1;
  const auto start = [&]<class Forward>() {
    const auto [grid, per_warp] = Forward::grid(*state_, items, kSets);
    launch_member(
        state_->device, grid,
        ForwardStepsKernel<Forward, ForwardTask>{state_->view, partner.state_->view.packed_weights,
                                                 network, items, per_warp, steps, task});
  };
  if (!state_->resident) return start.template operator()<SlabForward>();
  with_widths(*state_->resident, [&]<int kInputs, int kHidden>() {
    using Full = ResidentForward<kInputs, kHidden, 2>;
    if constexpr (kSets > 1 && !Widths{kInputs, kHidden}.fits_twice()) {
      start.template operator()<SlabForward>();
    } else if constexpr (std::is_base_of_v<SingleStep, ForwardTask>) {
      start.template operator()<Full>();
    } else {
      // Each step waits for the one before, so every instruction that a warp can skip counts.
      Full::grid(*state_, items, kSets).per_warp > kWarp / 4
          ? start.template operator()<Full>()
          : start.template operator()<ResidentForward<kInputs, kHidden, 1>>();
    }
  });
}

}  // namespace lockstep
