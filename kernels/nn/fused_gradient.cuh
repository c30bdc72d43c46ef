// Forward pass, loss and backward pass in one kernel, for networks of two hidden layers on Hopper.
// Nothing but the partials leaves the multiprocessor.
#pragma once

#include "nn/fused_resident.cuh"
#include "nn/fused_streamed.cuh"

namespace lockstep::fused {

/// With a second dimension to the grid, each network has a block of its own. The bits are the same.
template <class Block, class Objective>
struct GradientKernel {
  static constexpr int kThreads = Block::kThreadBound;
  static constexpr int kLeastBlocks = 1;
  static_assert(Block::kBytes <= kMostBytes);

  Job<Objective> job;

  LOCKSTEP_DEVICE void operator()() const {
    if constexpr (kHasWgmma) {
      extern __shared__ __align__(1024) std::byte fused_memory[];
      constexpr bool kHasOne = Objective::kNetworks == 1;
      const int first = kHasOne ? 0 : job.batch.first_network + static_cast<int>(blockIdx.y);
      Block(job, fused_memory)
          .run(first, kHasOne || gridDim.y > 1 ? first : first + job.batch.networks - 1);
    } else {
      __trap();
    }
  }
};

template <class Objective>
void write_partials(GpuState& state, Wave batch, const Objective& objective) {
  const int partials = batch.lanes * partials_per_lane(batch);
  const int units = cuda(state.device).units();
  const bool is_short = batch.rows <= kShortRows;
  // A block waits for memory about as long with twice the rows, so on a full GPU it takes two
  // lanes.
  const bool in_pairs = is_short && partials * Objective::kNetworks > units && partials % 2 == 0;
  const bool is_half = is_short && !in_pairs;
  const Job<Objective> job{state.view, batch, in_pairs ? 2 : 1,

                           objective};
  const auto start = [&]<class Block>(int threads) {
    const int blocks = partials / job.partials;
    const dim3 grid(blocks, blocks * batch.networks <= units ? batch.networks : 1);
    launch_member(state.device, {grid, threads, Block::kBytes},
                  GradientKernel<Block, Objective>{job});
  };
  with_widths(*state.resident, [&]<int kInputs, int kHidden>() {
    if constexpr (kHidden > 2 * kPanelColumns) {
      using Block = StreamedBlock<kInputs, kHidden, Objective>;
      start.template operator()<Block>(Block::kThreadBound / (is_half ? 2 : 1));
    } else {
      using Half = ResidentBlock<ResidentPlan<kInputs, kHidden, kShortRows>, Objective>;
      using Whole = ResidentBlock<ResidentPlan<kInputs, kHidden, kPartialRows>, Objective>;
      is_half ? start.template operator()<Half>(Half::kThreads)
              : start.template operator()<Whole>(Whole::kThreads);
    }
  });
}

}  // namespace lockstep::fused
