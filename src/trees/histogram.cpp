#include "lockstep/trees/histogram.hpp"

#include <algorithm>
#include <mutex>

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

/// Rows in a list are scattered, so they are asked for this far ahead.
constexpr int kRowsAhead = 16;
/// The bins of this many slots fit in the nearest cache.
constexpr int kSlotsAtOnce = 8;
constexpr int kRowsAtOnce = 1024;

/// Both sums of a bin, added in one instruction.
using Pair [[gnu::vector_size(16), gnu::may_alias]] = std::int64_t;
using Codes [[gnu::vector_size(kSlotsAtOnce), gnu::may_alias]] = std::uint8_t;
using Wide [[gnu::vector_size(2 * kSlotsAtOnce), gnu::may_alias]] = std::uint16_t;

/// Where a row has its bins in a few slots, in bytes from the first of them.
struct alignas(Wide) Bins {
  std::array<std::uint16_t, kSlotsAtOnce> bytes;
};

template <int kSlots>
void add_slots(std::size_t slots, const Bins* bins, std::span<const GradientSum> terms,
               GradientSum* first) {
  if constexpr (kSlots > 1) {
    if (slots < kSlots) return add_slots<kSlots - 1>(slots, bins, terms, first);
  }
  for (const GradientSum& sum : terms) {
    const Pair term = reinterpret_cast<const Pair&>(sum);
#pragma GCC unroll 8
    for (int k = 0; k < kSlots; ++k)
      *reinterpret_cast<Pair*>(reinterpret_cast<std::byte*>(first) + bins->bytes[k]) += term;
    ++bins;
  }
}

/// Gathers some rows, and then goes through them once for each few slots.
void add_dense(const HistogramJob& job, std::span<const Slot> slots, std::span<const int> rows,
               GradientSum* histogram) {
  // An odd number of cache lines between the groups spreads them over the cache's sets.
  constexpr std::size_t kStride = kRowsAtOnce + 4;
  const std::size_t row_groups = std::size_t{1} * job.tiles * kTileSlots / kSlotsAtOnce;
  const auto groups = divide_up<std::size_t>(slots.size(), kSlotsAtOnce);
  thread_local std::vector<Bins> room;
  room.resize(groups * (kStride + 1));
  Bins* const starts = room.data();
  Bins* const bins = starts + groups;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    starts[i / kSlotsAtOnce].bytes[i % kSlotsAtOnce] =
        (slots[i].offset - slots[i - i % kSlotsAtOnce].offset) * sizeof(GradientSum);
  }
  std::array<GradientSum, kRowsAtOnce> terms;
  const auto* tiles = reinterpret_cast<const Codes*>(job.page.tiles);
  const QuantisedGradient* gradients = job.gradients;
  for (std::size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    const auto count = std::min<std::size_t>(kRowsAtOnce, rows.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const int later = rows[std::min(first + i + kRowsAhead, rows.size() - 1)];
      __builtin_prefetch(gradients + later);
      for (std::size_t group = 0; group < groups; group += 8)
        __builtin_prefetch(tiles + later * row_groups + group);
      const int row = rows[first + i];
      terms[i] = {gradients[row].gradient, gradients[row].hessian};
      for (std::size_t group = 0; group < groups; ++group) {
        reinterpret_cast<Wide&>(bins[group * kStride + i]) =
            __builtin_convertvector(tiles[row * row_groups + group], Wide) *
                std::uint16_t{sizeof(GradientSum)} +
            reinterpret_cast<const Wide&>(starts[group]);
      }
    }
    for (std::size_t group = 0; group < groups; ++group) {
      const std::span own = slots.subspan(group * kSlotsAtOnce);
      add_slots<kSlotsAtOnce>(own.size(), bins + group * kStride, std::span(terms).first(count),
                              histogram + own[0].offset);
    }
  }
}

void add_sparse(const HistogramJob& job, std::span<const int> rows, GradientSum* histogram) {
  for (const int row : rows) {
    const GradientSum term{job.gradients[row].gradient, job.gradients[row].hessian};
    for (const std::uint32_t entry : job.page.entries(row)) {
      if (const int bin = job.bin_of(entry, 1); bin >= 0) histogram[bin] = histogram[bin] + term;
    }
  }
}

}  // namespace

void add_histograms(Device& device, const HistogramJob& job, const HistogramLayout& layout,
                    int shared_bytes) {
  if constexpr (kCudaBuilt) {
    if (device.is_gpu()) return gpu_add_histograms(device, job, layout, shared_bytes);
  }
  std::mutex mutex;
  parallel_blocks(device.threads(), job.lists.starts[job.list_count], [&](int, Range own) {
    job.each_list(own, [&](int list, Range places) {
      // A list that threads share is summed apart, and added in turn.
      const bool is_shared = places.size() < job.lists.starts[list + 1] - job.lists.starts[list];
      std::vector<GradientSum> apart(is_shared ? job.size : 0);
      GradientSum* whole = job.histograms + std::int64_t{list} * job.size;
      const std::span<const int> rows(job.lists.rows + places.begin, places.size());
      if (job.page.is_sparse) {
        add_sparse(job, rows, is_shared ? apart.data() : whole);
      } else {
        add_dense(job, layout.slots, rows, is_shared ? apart.data() : whole);
      }
      const std::scoped_lock lock(mutex);
      std::ranges::transform(apart, std::span(whole, job.size), whole, std::plus());
    });
  });
}

}  // namespace lockstep
