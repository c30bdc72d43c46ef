// A forward task in one launch: for a rollout, the network, sampling and market step of every step.
#pragma once

#include "nn/forward.cuh"

namespace lockstep {

/// The reading of this thread's own row, for which its whole quad works.
template <class Forward, class ForwardTask, class Cue>
LOCKSTEP_DEVICE auto read_own_row(Forward& forward, const ForwardTask& task, const Cue& cue) {
  QuadRow outputs[Forward::kRowsPerQuad];
  QuadRow partners[Forward::kRowsPerQuad];
  forward.run(0, outputs);
  if constexpr (PairedTask<ForwardTask>) forward.run(1, partners);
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
LOCKSTEP_DEVICE void step_items(Forward& forward, const FeatureView& table, int items, int steps,
                                const ForwardTask& task) {
  constexpr int kRows = Forward::kRowsPerQuad;
  const int per_block = static_cast<int>(blockDim.x) / 4 * kRows;
  const int own = (warp_in_block() * kRows + thread_in_quad() % kRows) * 8 + fragment_row();
  for (int first = static_cast<int>(blockIdx.x) * per_block; first < items;
       first += static_cast<int>(gridDim.x) * per_block) {
    const bool has_item = thread_in_quad() < kRows && first + own < items;
    auto item = task.load(min(first + own, items - 1));
    for (int step = 0; step < steps; ++step) {
      const Input input = task.input(item);
      forward.set_input(input);
      // A forward task mostly goes on to the next row.
      if (has_item && step + 1 < steps) prefetch_row(table, input.row + 1);
      const auto reading = read_own_row(forward, task, task.cue(item, step));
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
  int steps;
  ForwardTask task;

  LOCKSTEP_DEVICE void operator()() const {
    if constexpr (Forward::kCanRun) {
      extern __shared__ __align__(1024) std::byte forward_memory[];
      const std::byte* sets[PairedTask<ForwardTask> ? 2 : 1] = {view.packed_weights};
      if constexpr (PairedTask<ForwardTask>) sets[1] = partner_weights;
      await_previous_kernel();
      Forward forward(view, view.geometry.networks[network], sets, forward_memory);
      step_items(forward, view.table, items, steps, task);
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
    launch_member(
        state_->device, Forward::grid(*state_, items, kSets),
        ForwardStepsKernel<Forward, ForwardTask>{state_->view, partner.state_->view.packed_weights,
                                                 network, items, steps, task});
  };
  if (!state_->resident) return start.template operator()<SlabForward>();
  with_widths(*state_->resident, [&]<int kInputs, int kHidden>() {
    using Resident = ResidentForward<kInputs, kHidden>;
    start.template
    operator()<std::conditional_t<kSets <= Resident::kSetsThatFit, Resident, SlabForward>>();
  });
}

}  // namespace lockstep
