#include "lockstep/trees/histogram.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "lockstep/trees/bin_matrix.hpp"
#include "support/markets.hpp"
#include "support/paths.hpp"
#include "support/tables.hpp"

namespace lockstep {
namespace {

/// The histograms of a table's rows, which lie in three lists and in none.
class Histograms {
 public:
  static constexpr int kLists = 4;  // The third is empty.

  Histograms(Backend backend, const MadeTable& table, const std::vector<int>& columns,
             bool has_unit_hessians = false)
      : table_(table),
        has_unit_hessians_(has_unit_hessians),
        backend_(std::move(backend)),
        cuts_(find_cuts(backend_, table.source(), std::vector{0, 1}, kMaxBins)),
        layout_(cuts_, columns, 4, backend_.device->is_gpu()),
        matrix_(backend_, table.source(), cuts_, static_cast<int>(columns.size())) {
    std::vector<int> by_slot(columns.size());
    std::ranges::transform(layout_.slots, by_slot.begin(), &Slot::column);
    matrix_.select(by_slot);
    // One row in ten is so large that a few of them overflow 32 bits, either way.
    Dice dice(2);
    for (int row = 0; row < table.rows(); ++row) {
      const int size = row % 10 == 0 ? 2'000'000'000 : 1 << kGradientBits;
      gradients_.push_back(
          {dice.below(size) - size / 4 * 3, has_unit_hessians ? 1 : dice.below(size)});
      lists_.at(std::array{0, 0, 0, 1, 3, 3, kLists}.at(dice.below(7))).push_back(row);
    }
  }

  std::vector<GradientSum> build(int shared_kibibytes) {
    Device& device = *backend_.device;
    std::vector<int> rows;
    std::vector<int> starts{0};
    for (int list = 0; list < kLists; ++list) {
      rows.insert(rows.end(), lists_.at(list).begin(), lists_.at(list).end());
      starts.push_back(static_cast<int>(rows.size()));
    }
    const Buffer listed(device, rows);
    const Buffer list_starts(device, starts);
    const Buffer gradients(device, gradients_);
    const Buffer tile_offsets(device, layout_.tile_offsets);
    const Buffer column_offsets(device, layout_.column_offsets);
    const Buffer<GradientSum> sums(device, std::size_t{kLists} * layout_.size());
    matrix_.each_page(true, [&](const Page& page) {
      add_histograms(device,
                     {page,
                      {listed.data(), list_starts.data()},
                      kLists,
                      gradients.data(),
                      layout_.tiles(),
                      tile_offsets.data(),
                      column_offsets.data(),
                      layout_.size(),
                      sums.data(),
                      has_unit_hessians_},
                     layout_, shared_kibibytes << 10);
    });
    return sums.download();
  }

  [[nodiscard]] std::size_t index_of(int list, int column, int bin) const {
    return list * layout_.size() + layout_.column_offsets[column] +
           bin * (backend_.device->is_gpu() ? kTileSlots : 1);
  }

  /// From the raw values.
  [[nodiscard]] std::vector<GradientSum> plain_loop(int list, int index) const {
    const Column& column = cuts_.columns[index];
    const auto edges = std::span(cuts_.edges).subspan(column.first_edge + 1, column.bins - 1);
    std::vector<GradientSum> sums(column.bins);
    for (const int row : lists_.at(list)) {
      if (std::isnan(table_.at(row, index))) continue;
      GradientSum& sum =
          sums[std::ranges::upper_bound(edges, table_.at(row, index)) - edges.begin()];
      sum = sum + GradientSum{gradients_[row].gradient, gradients_[row].hessian};
    }
    return sums;
  }

  [[nodiscard]] std::string storage() const { return matrix_.bins().storage(); }

 private:
  const MadeTable& table_;
  bool has_unit_hessians_;
  Backend backend_;
  Cuts cuts_;
  HistogramLayout layout_;
  BinMatrix matrix_;
  std::vector<QuantisedGradient> gradients_;
  std::array<std::vector<int>, kLists + 1> lists_;
};

class Histogram : public OnEachPath {
 protected:
  /// Three tiles of 256 bins, and one of few.
  static void expect_plain_sums(double missing_share, const std::string& storage) {
    const MadeTable table = mixed_table(9001, 104, missing_share);
    std::vector<int> columns(102);
    std::iota(columns.begin(), columns.end(), 0);
    columns[9] = 103;
    Histograms histograms(open_path(), table, columns);
    EXPECT_EQ(histograms.storage(), storage);
    std::vector<std::pair<std::size_t, GradientSum>> expected;
    std::int64_t lowest = 0;
    for (int i = 0; i < Histograms::kLists * std::ssize(columns); ++i) {
      const int list = i % Histograms::kLists;
      const int column = columns[i / Histograms::kLists];
      for (int bin = 0; const GradientSum& sum : histograms.plain_loop(list, column)) {
        expected.emplace_back(histograms.index_of(list, column, bin++), sum);
        lowest = std::min(lowest, sum.gradient);
      }
    }
    EXPECT_LT(lowest, -(std::int64_t{1} << 32));
    for (const int shared : {0, 48, 64, 160}) {
      const std::vector<GradientSum> sums = histograms.build(shared);
      EXPECT_EQ(std::ranges::count_if(
                    expected, [&](const auto& bin) { return sums[bin.first] != bin.second; }),
                0)
          << shared;
    }
  }
};
LOCKSTEP_ON_PATHS(Histogram, "cpu", "general");

TEST_P(Histogram, OfDenseRowsEqualsAPlainLoops) { expect_plain_sums(0.1, "dense bins in memory"); }
TEST_P(Histogram, OfSparseRowsEqualsAPlainLoops) {
  expect_plain_sums(0.85, "sparse bins in memory");
}

// The first list is longer than a packed count can hold, and the first column has few bins.
TEST_P(Histogram, OfUnitHessiansEqualsAPlainLoops) {
  const MadeTable table = mixed_table(170'000, 11, 0);
  std::vector<int> columns(11);
  std::iota(columns.begin(), columns.end(), 0);
  Histograms histograms(open_path(), table, columns, true);
  const std::vector<GradientSum> sums = histograms.build(64);
  for (int i = 0; i < Histograms::kLists * 11; ++i) {
    for (int bin = 0; const GradientSum& sum : histograms.plain_loop(i / 11, i % 11))
      ASSERT_EQ(sums[histograms.index_of(i / 11, i % 11, bin++)], sum) << i;
  }
}

TEST_P(Histogram, OfACategoryEqualsThatOfItsOneHotColumn) {
  MadeTable table = mixed_table(2000, 17, 0);
  for (int i = 0; i < 9 * table.rows(); ++i)
    table.values[i / 9 * 17 + 8 + i % 9] = table.at(i / 9, 0) == 3.F * (i % 9) ? 1 : 0;
  std::vector<int> columns(17);
  std::iota(columns.begin(), columns.end(), 0);
  Histograms histograms(open_path(), table, columns);
  const std::vector<GradientSum> sums = histograms.build(64);
  for (int category = 0; category < 9; ++category) {
    EXPECT_GT(sums[histograms.index_of(1, 0, category)].hessian, 0);
    EXPECT_EQ(sums[histograms.index_of(1, 0, category)],
              sums[histograms.index_of(1, 8 + category, 1)]);
  }
}

TEST_P(Histogram, MostlyMissingRowsTakeLessMemory) {
  const auto bytes = [](double missing_share) {
    const MadeTable table = mixed_table(3000, 64, missing_share);
    const Backend backend = open_path();
    const Cuts cuts = find_cuts(backend, table.source(), {}, kMaxBins);
    backend.device->set_limit(1 << 30);
    const BinMatrix matrix(backend, table.source(), cuts, 64);
    return (1 << 30) - backend.device->free_bytes();
  };
  EXPECT_LT(bytes(0.95), bytes(0) / 5);
}

}  // namespace
}  // namespace lockstep
