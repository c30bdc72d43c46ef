// A counting sort in three kernels. Its order varies from run to run, which integer sums cannot
// tell.
#include <cub/block/block_scan.cuh>

#include "device/for_each.cuh"
#include "lockstep/trees/routing.hpp"

namespace lockstep {
namespace {

constexpr int kThreads = 256;
constexpr int kRowsEach = 16;

__device__ int own_row(int i) {
  return static_cast<int>((blockIdx.x * kRowsEach + i) * kThreads + threadIdx.x);
}

__device__ int* cleared_counts(int lists) {
  extern __shared__ int block_counts[];
  for (int list = static_cast<int>(threadIdx.x); list < lists; list += kThreads)
    block_counts[list] = 0;
  __syncthreads();
  return block_counts;
}

/// Rows past the page get a place that goes nowhere, and is in no list.
__device__ void load_places(const Routing& routing, Place (&places)[kRowsEach]) {
  LOCKSTEP_UNROLL
  for (int i = 0; i < kRowsEach; ++i) {
    places[i] = own_row(i) < routing.page.rows ? routing.places[routing.page.first_row + own_row(i)]
                                               : kIdle;
  }
}

__global__ void __launch_bounds__(kThreads)
    route_kernel(const __grid_constant__ Routing routing, RowLists lists) {
  int* counts = cleared_counts(routing.level.lists());
  await_previous_kernel();
  Place places[kRowsEach];
  load_places(routing, places);
  LOCKSTEP_UNROLL
  for (int i = 0; i < kRowsEach; ++i) places[i] = routing.next_place(own_row(i), places[i]);
  LOCKSTEP_UNROLL
  for (int i = 0; i < kRowsEach; ++i) {
    if (own_row(i) < routing.page.rows)
      routing.places[routing.page.first_row + own_row(i)] = places[i];
    if (const int list = routing.list_of(places[i]); list >= 0) atomicAdd(&counts[list], 1);
  }
  __syncthreads();
  for (int list = static_cast<int>(threadIdx.x); list < routing.level.lists(); list += kThreads) {
    if (counts[list] > 0) atomicAdd(&lists.counts[list], counts[list]);
  }
}

__global__ void __launch_bounds__(kThreads) starts_kernel(int count, RowLists lists) {
  using Scan = cub::BlockScan<int, kThreads>;
  __shared__ Scan::TempStorage scan;
  await_previous_kernel();
  for (int first = 0, before = 0; first <= count; first += kThreads) {
    const int list = first + static_cast<int>(threadIdx.x);
    int start = 0;
    int total = 0;
    Scan(scan).ExclusiveSum(list < count ? lists.counts[list] : 0, start, total);
    if (list <= count) lists.starts[list] = before + start;
    before += total;
    __syncthreads();
  }
}

/// Blocks count each list down, which leaves the counts at 0 for the next level.
__global__ void __launch_bounds__(kThreads)
    list_kernel(const __grid_constant__ Routing routing, RowLists lists) {
  int* counts = cleared_counts(routing.level.lists());
  await_previous_kernel();
  Place places[kRowsEach];
  load_places(routing, places);
  int own[kRowsEach];
  int ranks[kRowsEach];
  LOCKSTEP_UNROLL
  for (int i = 0; i < kRowsEach; ++i) own[i] = routing.list_of(places[i]);
  LOCKSTEP_UNROLL
  for (int i = 0; i < kRowsEach; ++i) ranks[i] = own[i] >= 0 ? atomicAdd(&counts[own[i]], 1) : 0;
  __syncthreads();
  for (int list = static_cast<int>(threadIdx.x); list < routing.level.lists(); list += kThreads) {
    if (counts[list] > 0)
      counts[list] = lists.starts[list + 1] - atomicSub(&lists.counts[list], counts[list]);
  }
  __syncthreads();
  LOCKSTEP_UNROLL
  for (int i = 0; i < kRowsEach; ++i) {
    if (own[i] >= 0) lists.rows[counts[own[i]] + ranks[i]] = own_row(i);
  }
}

}  // namespace

void gpu_route_and_list(Device& device, const Routing& routing, const RowLists& lists) {
  const Grid grid{dim3(divide_up(routing.page.rows, kThreads * kRowsEach)), kThreads,
                  routing.level.lists() * static_cast<int>(sizeof(int)), kMostCache};
  launch(device, route_kernel, grid, routing, lists);
  launch(device, starts_kernel, {dim3(1), kThreads, 0, kMostCache}, routing.level.lists(), lists);
  launch(device, list_kernel, grid, routing, lists);
}

template void gpu_for_each(Device&, int, const AddLeaves&);

}  // namespace lockstep
