// For a study on a lone rank: one block sums a network's partials and makes its optimiser's step.
// That takes longer than the kernels that spread over the whole GPU, and gives their bits. But it
// keeps the sums in shared memory, and leaves the other multiprocessors to other groups' gradients.
#include "nn/placement.cuh"
#include "nn/tile_sums.cuh"

namespace lockstep {
namespace {

/// The fewest members in a launch for a whole update: with fewer, there are too few other groups to
/// fill the wait.
constexpr int kFewestMembers = 9;
/// The most tiles whose sums fit in the shared memory of any GPU that has the fused kernels.
constexpr int kMostTiles = 200;

struct WholeUpdateKernel : Partials {
  static constexpr int kThreads = 1024;
  static constexpr int kLeastBlocks = 1;
  /// The values that a thread asks for together.
  static constexpr int kAtOnce = 7;

  Gradients gradients;
  std::array<AdamW, kMaxNetworks> steps;
  std::byte* packed_weights;

  LOCKSTEP_DEVICE void operator()() const {
    // By parameter: its sum, and then its new value.
    extern __shared__ float by_parameter[];
    __shared__ float squares[kTileValues];
    const Gradient& own = gradients.by_network[blockIdx.x];
    const AdamW& step = steps[blockIdx.x];
    if (threadIdx.x < kTileValues) squares[threadIdx.x] = 0;
    await_previous_kernel();
    const std::int64_t number = step.counts->steps + 1;
    __syncthreads();
    for (int tile = warp_in_block(); tile < own.tiles.count; tile += kThreads / kWarp)
      sum(own, tile, by_parameter, squares[tile]);
    __syncthreads();
    if (threadIdx.x == 0) step.count_step(number);
    float norm = 0;
    LOCKSTEP_UNROLL
    for (int first = 0; first < kTileValues; first += kWarp)
      norm += sum_over_warp(squares[first + thread_in_warp()]);
    move(step, step.factors(number, *step.learning_rate),
         step.clip(norm / (step.batch_rows * step.batch_rows)), by_parameter);
    __syncthreads();
    pack(own, by_parameter);
  }

  LOCKSTEP_DEVICE void sum(const Gradient& own, int tile, float* by_parameter,
                           float& squares) const {
    const TileSums sums = sum_tile<1>(own, tile, 0, 1);
    int owners[8];
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i)
      owners[i] = own.owners[tile * kTileValues + i * kWarp + thread_in_warp()];
    float total = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < 8; ++i) {
      if (owners[i] >= 0) by_parameter[owners[i]] = static_cast<float>(sums.own[i]);
      total += sum_over_warp(owners[i] >= 0 ? square_of(sums.own[i]) : 0);
    }
    if (thread_in_warp() == 0) squares = total;
  }

  LOCKSTEP_DEVICE static void move(const AdamW step, const AdamW::Factors& factors, float clip,
                                   float* by_parameter) {
    for (int first = static_cast<int>(threadIdx.x); first < step.count;
         first += kAtOnce * kThreads) {
      AdamW::Parameter before[kAtOnce];
      LOCKSTEP_UNROLL
      for (int k = 0; k < kAtOnce; ++k)
        before[k] = step.read(min(first + k * kThreads, step.count - 1));
      LOCKSTEP_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        if (const int i = first + k * kThreads; i < step.count)
          by_parameter[i] = step.apply(i, before[k], step.mean_of(by_parameter[i]) * clip, factors);
      }
    }
  }

  LOCKSTEP_DEVICE void pack(const Gradient& own, const float* by_parameter) const {
    const int values = own.tiles.count * kTileValues;
    const Placement* placements = own.placements;
    std::byte* packed = packed_weights;
    for (int first = static_cast<int>(threadIdx.x); first < values; first += kAtOnce * kThreads) {
      Placement places[kAtOnce];
      LOCKSTEP_UNROLL
      for (int k = 0; k < kAtOnce; ++k)
        places[k] = placements[min(first + k * kThreads, values - 1)];
      LOCKSTEP_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        if (first + k * kThreads < values && places[k].parameter >= 0)
          place(packed, places[k], by_parameter[places[k].parameter]);
      }
    }
  }
};

}  // namespace

bool updates_whole(const GpuState& state, Batch batch) {
  const auto fits = [](const Gradient& own) { return own.tiles.count <= kMostTiles; };
  return state.is_alone && state.resident &&
         cuda(state.device).sharing_members() >= kFewestMembers &&
         batch.lanes * partials_per_lane(batch) <= kMostPartialsForAWarp &&
         batch.lanes <= lanes_in_wave(state, batch) && std::ranges::all_of(state.gradients, fits);
}

void update_whole(GpuState& state, Wave wave, std::span<const AdamW> steps) {
  WholeUpdateKernel kernel{
      {state, wave},
      {state.gradients, {wave.first_network, wave.first_network + wave.networks}},
      {},
      state.packed_weights.data()};
  std::ranges::copy(steps, kernel.steps.begin());
  const int bytes = kernel.gradients.most_tiles * kTileValues * static_cast<int>(sizeof(float));
  launch_member(state.device,
                {.blocks = dim3(wave.networks),
                 .threads = WholeUpdateKernel::kThreads,
                 .shared_bytes = bytes,
                 .carveout = kMostCache,
                 .is_urgent = true},
                kernel);
}

}  // namespace lockstep
