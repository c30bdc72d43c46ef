// Every sum is of integers, so the order of the atomics does not show.
#include "device/for_each.cuh"
#include "lockstep/trees/histogram.hpp"

namespace lockstep {
namespace {

constexpr int kThreads = 1024;
/// Eight threads share a row, each with four slots of a tile.
constexpr int kRowsAtOnce = kThreads / 8;
constexpr int kRowsInFlight = 8;
constexpr int kSharedBinBytes = 2 * sizeof(int);

/// Tiles that one launch takes, and the part of their bins that it keeps in shared memory.
struct Group {
  int first_tile = 0;
  int end_tile = 0;
  int first_bin = 0;
  int shared_bins = 0;
};

/// Shared memory has no fast 64-bit atomic, so it holds 32-bit sums, and what overflows them goes
/// straight to the 64-bit sums in global memory. Each kTileSlots gradients are followed by their
/// hessians.
class BlockHistogram {
 public:
  __device__ BlockHistogram(const Group& group, GradientSum* whole, int* shared)
      : bins_(group.shared_bins), whole_(whole + group.first_bin), shared_(shared) {
    for (int i = static_cast<int>(threadIdx.x); i < 2 * bins_; i += kThreads) shared_[i] = 0;
    __syncthreads();
  }

  /// Adds a term to the sums in shared memory. `line` is the bin's index over kTileSlots.
  __device__ void add_shared(int line, int slot, QuantisedGradient term) const {
    int* sums = shared_ + line * 2 * kTileSlots + slot;
    const int gradient = overflow(atomicAdd(sums, term.gradient), term.gradient);
    const int hessian = overflow(atomicAdd(sums + kTileSlots, term.hessian), term.hessian);
    if ((gradient | hessian) >= 0) [[likely]]
      return;
    constexpr std::int64_t kCarry = std::int64_t{1} << 32;
    GradientSum& sum = whole_[line * kTileSlots + slot];
    if (gradient < 0) atomic_add(sum.gradient, term.gradient < 0 ? -kCarry : kCarry);
    if (hessian < 0) atomic_add(sum.hessian, term.hessian < 0 ? -kCarry : kCarry);
  }

  __device__ void add_global(int bin, QuantisedGradient term) const {
    if (term.gradient != 0) atomic_add(whole_[bin].gradient, term.gradient);
    if (term.hessian != 0) atomic_add(whole_[bin].hessian, term.hessian);
  }

  __device__ void flush() const {
    __syncthreads();
    auto* sums = reinterpret_cast<std::int64_t*>(whole_);
    for (int i = static_cast<int>(threadIdx.x); i < 2 * bins_; i += kThreads) {
      const int within = i % (2 * kTileSlots);
      const int term = shared_[i - within + within % 2 * kTileSlots + within / 2];
      if (term != 0) atomic_add(sums[i], term);
    }
    __syncthreads();
  }

 private:
  /// A number that is negative where `before + term` leaves the range of an int.
  __device__ static int overflow(int before, int term) {
    const auto after =
        static_cast<int>(static_cast<unsigned>(before) + static_cast<unsigned>(term));
    return (before ^ after) & (term ^ after);
  }

  int bins_;
  GradientSum* whole_;
  int* shared_;
};

/// A warp has four rows, and each begins at another of a thread's four slots.
template <bool kShared>
__device__ void add_dense(const HistogramJob& job, const Group& group, int begin, int end,
                          const BlockHistogram& histogram) {
  const int quad = static_cast<int>(threadIdx.x % 8);
  const int own = static_cast<int>(threadIdx.x / 8);
  const auto* words = reinterpret_cast<const unsigned*>(job.page.tiles) + quad;
  for (int first = begin + own; first < end; first += kRowsAtOnce * kRowsInFlight) {
    int rows[kRowsInFlight];
    QuantisedGradient terms[kRowsInFlight];
    LOCKSTEP_UNROLL
    for (int i = 0; i < kRowsInFlight; ++i)
      rows[i] = job.lists.rows[min(first + i * kRowsAtOnce, end - 1)];
    LOCKSTEP_UNROLL
    for (int i = 0; i < kRowsInFlight; ++i)
      terms[i] = first + i * kRowsAtOnce < end ? job.gradients[rows[i]] : QuantisedGradient{};
#pragma unroll 1
    for (int tile = group.first_tile; tile < group.end_tile; ++tile) {
      const int first_line = (job.tile_offsets[tile] - group.first_bin) / kTileSlots;
      unsigned codes[kRowsInFlight];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kRowsInFlight; ++i)
        codes[i] = words[(std::int64_t{rows[i]} * job.tiles + tile) * 8];
      LOCKSTEP_UNROLL
      for (int step = 0; step < 4 * kRowsInFlight; ++step) {
        const int byte = (own + step) % 4;
        const int line =
            first_line + static_cast<int>(__byte_perm(codes[step / 4], 0, 0x4440 + byte));
        if constexpr (kShared) {
          histogram.add_shared(line, 4 * quad + byte, terms[step / 4]);
        } else {
          histogram.add_global(line * kTileSlots + 4 * quad + byte, terms[step / 4]);
        }
      }
    }
  }
}

/// One pass serves all tiles: those of the group in shared memory, and the rest in global.
__device__ void add_sparse(const HistogramJob& job, const Group& group, int begin, int end,
                           const BlockHistogram& histogram) {
  for (int place = begin + static_cast<int>(threadIdx.x / 8); place < end; place += kRowsAtOnce) {
    const int row = job.lists.rows[place];
    const QuantisedGradient term = job.gradients[row];
    const std::span<const std::uint32_t> entries = job.page.entries(row);
    for (std::size_t i = threadIdx.x % 8; i < entries.size(); i += 8) {
      const int bin = job.bin_of(entries[i], kTileSlots);
      if (bin >= group.shared_bins) {
        histogram.add_global(bin, term);
      } else if (bin >= 0) {
        histogram.add_shared(bin / kTileSlots, bin % kTileSlots, term);
      }
    }
  }
}

/// Blocks take equal shares of all the listed rows, however these fall among the lists.
template <auto kAdd>
__global__ void __launch_bounds__(kThreads, 1)
    histogram_kernel(const __grid_constant__ HistogramJob job,
                     const __grid_constant__ Group group) {
  extern __shared__ int histogram_memory[];
  await_previous_kernel();
  job.each_list(
      shard(job.lists.starts[job.list_count], gridDim.x, blockIdx.x), [&](int list, Range places) {
        const BlockHistogram histogram(group, job.histograms + std::int64_t{list} * job.size,
                                       histogram_memory);
        kAdd(job, group, static_cast<int>(places.begin), static_cast<int>(places.end), histogram);
        histogram.flush();
      });
}

/// As many tiles from `first` on as fit. A tile that does not fit alone has no shared bins.
Group group_from(const HistogramLayout& layout, int first, int shared_bytes) {
  Group group{first, first, layout.tile_offsets[first]};
  while (group.end_tile < layout.tiles()) {
    const int bins = layout.tile_offsets[group.end_tile + 1] - group.first_bin;
    if (bins * kSharedBinBytes > shared_bytes) break;
    group = {first, group.end_tile + 1, group.first_bin, bins};
  }
  group.end_tile = std::max(group.end_tile, first + 1);
  return group;
}

}  // namespace

void gpu_add_histograms(Device& device, const HistogramJob& job, const HistogramLayout& layout,
                        int shared_bytes) {
  const cudaDeviceProp& gpu = cuda(device).properties();
  shared_bytes = std::min(shared_bytes, static_cast<int>(gpu.sharedMemPerBlockOptin));
  const dim3 blocks(
      std::min(gpu.multiProcessorCount, divide_up(job.page.rows, kRowsAtOnce * kRowsInFlight)));
  for (int tile = 0; tile < layout.tiles();) {
    const Group group = group_from(layout, tile, shared_bytes);
    auto* kernel = group.shared_bins > 0 ? histogram_kernel<add_dense<true>>
                                         : histogram_kernel<add_dense<false>>;
    if (job.page.is_sparse) kernel = histogram_kernel<add_sparse>;
    launch(device, kernel, {blocks, kThreads, group.shared_bins * kSharedBinBytes, kMostCache}, job,
           group);
    tile = job.page.is_sparse ? layout.tiles() : group.end_tile;
  }
}

template void gpu_for_each(Device&, int, const SubtractSiblings&);

}  // namespace lockstep
