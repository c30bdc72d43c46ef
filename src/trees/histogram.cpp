#include "lockstep/trees/histogram.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

/// Rows in a list are scattered, so they are asked for this far ahead.
constexpr int kRowsAhead = 48;
/// The bins of this many slots fit in the nearest cache.
constexpr int kSlotsAtOnce = 8;
constexpr int kRowsAtOnce = 4096;
/// Fewer rows than this do not repay the widening of each bin.
constexpr std::size_t kLeastRowsToCount = 1024;

/// Both sums of a bin, added in one instruction.
struct BothSums {
  using Bin = GradientSum;

  static Bin term(QuantisedGradient row) { return {row.gradient, row.hessian}; }
  static void add(Bin& bin, const Bin& term) {
    using Pair [[gnu::vector_size(16), gnu::may_alias]] = std::int64_t;
    reinterpret_cast<Pair&>(bin) += reinterpret_cast<const Pair&>(term);
  }
};

/// Where each hessian is 1, a bin of half the size holds the gradients above a count of its rows.
struct CountedSum {
  using Bin = std::int64_t;
  static constexpr int kCountBits = 16;
  static constexpr std::size_t kMostRows = 1 << 15;

  static Bin term(QuantisedGradient row) { return (Bin{row.gradient} << kCountBits) + 1; }
  static void add(Bin& bin, Bin term) { bin += term; }
  static GradientSum widen(Bin bin) { return {bin >> kCountBits, bin & ((1 << kCountBits) - 1)}; }
};

/// A row's codes in a few slots.
struct alignas(kSlotsAtOnce) Codes {
  std::array<std::uint8_t, kSlotsAtOnce> of_slot;
};

template <class Sum, int kSlots = kSlotsAtOnce>
void add_slots(std::span<const Slot> slots, const Codes* codes,
               std::span<const typename Sum::Bin> terms, typename Sum::Bin* histogram) {
  if constexpr (kSlots > 1) {
    if (slots.size() < kSlots) return add_slots<Sum, kSlots - 1>(slots, codes, terms, histogram);
  }
  std::array<typename Sum::Bin*, kSlots> bins{};
  for (int k = 0; k < kSlots; ++k) bins[k] = histogram + slots[k].offset;
  for (const typename Sum::Bin term : terms) {
#pragma GCC unroll 8
    for (int k = 0; k < kSlots; ++k) Sum::add(bins[k][codes->of_slot[k]], term);
    ++codes;
  }
}

/// Gathers some rows, and then goes through them once for each few slots.
template <class Sum>
void add_dense(const HistogramJob& job, std::span<const Slot> slots, std::span<const int> rows,
               typename Sum::Bin* histogram) {
  // An odd number of cache lines between the groups spreads them over the cache's sets.
  constexpr std::size_t kInALine = 64 / sizeof(Codes);
  constexpr std::size_t kStride = kRowsAtOnce + kInALine;
  const std::size_t row_groups = std::size_t{1} * job.tiles * kTileSlots / kSlotsAtOnce;
  const auto groups = divide_up<std::size_t>(slots.size(), kSlotsAtOnce);
  thread_local std::vector<Codes> room;
  room.resize(groups * kStride);
  Codes* const gathered = room.data();
  thread_local std::vector<typename Sum::Bin> room_for_terms(kRowsAtOnce);
  const std::span terms(room_for_terms);
  const auto* tiles = reinterpret_cast<const Codes*>(job.page.tiles);
  const QuantisedGradient* gradients = job.gradients;
  for (std::size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    const auto count = std::min<std::size_t>(kRowsAtOnce, rows.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const int later = rows[std::min(first + i + kRowsAhead, rows.size() - 1)];
      __builtin_prefetch(gradients + later);
      for (std::size_t group = 0; group < groups; group += kInALine)
        __builtin_prefetch(tiles + later * row_groups + group);
      const int row = rows[first + i];
      terms[i] = Sum::term(gradients[row]);
      for (std::size_t group = 0; group < groups; ++group)
        gathered[group * kStride + i] = tiles[row * row_groups + group];
    }
    for (std::size_t group = 0; group < groups; ++group) {
      add_slots<Sum>(slots.subspan(group * kSlotsAtOnce), gathered + group * kStride,
                     terms.first(count), histogram);
    }
  }
}

void add_counted(const HistogramJob& job, std::span<const Slot> slots, std::span<const int> rows,
                 GradientSum* histogram) {
  std::vector<CountedSum::Bin> bins(job.size);
  while (!rows.empty()) {
    const std::size_t count = std::min(rows.size(), CountedSum::kMostRows);
    add_dense<CountedSum>(job, slots, rows.first(count), bins.data());
    for (std::size_t i = 0; i < bins.size(); ++i)
      histogram[i] = histogram[i] + CountedSum::widen(std::exchange(bins[i], 0));
    rows = rows.subspan(count);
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
      GradientSum* sums = is_shared ? apart.data() : whole;
      if (job.page.is_sparse) {
        add_sparse(job, rows, sums);
      } else if (job.has_unit_hessians && rows.size() >= kLeastRowsToCount) {
        add_counted(job, layout.slots, rows, sums);
      } else {
        add_dense<BothSums>(job, layout.slots, rows, sums);
      }
      const std::scoped_lock lock(mutex);
      std::ranges::transform(apart, std::span(whole, job.size), whole, std::plus());
    });
  });
}

}  // namespace lockstep
