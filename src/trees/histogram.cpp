#include "lockstep/trees/histogram.hpp"

#include <algorithm>
#include <mutex>

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

/// Rows in a list are scattered, so they are asked for this far ahead.
constexpr int kRowsAhead = 12;

/// Both sums of a bin, added in one instruction.
using Pair [[gnu::vector_size(16), gnu::may_alias]] = std::int64_t;

void add_dense(const HistogramJob& job, int slots, std::span<const int> rows,
               GradientSum* histogram) {
  const std::ptrdiff_t row_bytes = std::ptrdiff_t{job.tiles} * kTileSlots;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const int later = rows[std::min(i + kRowsAhead, rows.size() - 1)];
    __builtin_prefetch(job.gradients + later);
    for (int byte = 0; byte < slots; byte += 64)
      __builtin_prefetch(job.page.tiles + later * row_bytes + byte);
    const Pair term{job.gradients[rows[i]].gradient, job.gradients[rows[i]].hessian};
    const std::uint8_t* codes = job.page.tiles + rows[i] * row_bytes;
    for (int first = 0; first < slots; first += 4, codes += 4) {
      auto* bins = reinterpret_cast<Pair*>(histogram + job.tile_offsets[first / kTileSlots] +
                                           first % kTileSlots);
      const std::array<std::ptrdiff_t, 4> four{codes[0], codes[1], codes[2], codes[3]};
      for (int k = 0; k < 4; ++k) bins[four[k] * kTileSlots + k] += term;
    }
  }
}

void add_sparse(const HistogramJob& job, std::span<const int> rows, GradientSum* histogram) {
  for (const int row : rows) {
    const GradientSum term{job.gradients[row].gradient, job.gradients[row].hessian};
    for (const std::uint32_t entry : job.page.entries(row)) {
      if (const int bin = job.bin_of(entry); bin >= 0) histogram[bin] = histogram[bin] + term;
    }
  }
}

}  // namespace

HistogramLayout::HistogramLayout(const Cuts& cuts, std::vector<int> columns, int max_cat_to_onehot)
    : tile_offsets{0}, column_offsets(cuts.columns.size(), -1) {
  std::ranges::sort(columns, {},
                    [&](int index) { return std::pair(-cuts.columns[index].codes(), index); });
  for (const int index : columns) {
    const Column& column = cuts.columns[index];
    const int place = static_cast<int>(slots.size() % kTileSlots);
    if (place == 0) tile_offsets.push_back(size() + column.codes() * kTileSlots);
    SplitKind kind =
        column.bins < max_cat_to_onehot ? SplitKind::kOneCategory : SplitKind::kPartition;
    if (!column.is_categorical) kind = SplitKind::kThreshold;
    column_offsets[index] = tile_offsets[tiles() - 1] + place;
    slots.push_back(
        {index, column_offsets[index], static_cast<std::int16_t>(column.bins), kind, ~0U});
    most_bins = std::max(most_bins, column.bins);
  }
}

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
        add_dense(job, static_cast<int>(layout.slots.size()), rows,
                  is_shared ? apart.data() : whole);
      }
      const std::scoped_lock lock(mutex);
      std::ranges::transform(apart, std::span(whole, job.size), whole, std::plus());
    });
  });
}

}  // namespace lockstep
