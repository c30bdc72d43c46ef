#pragma once

#include <array>
#include <cstdint>

#include "lockstep/core/random.hpp"
#include "lockstep/device/reduce.hpp"
#include "lockstep/trees/bin_matrix.hpp"
#include "lockstep/trees/forest.hpp"
#include "lockstep/trees/histogram.hpp"

namespace lockstep {

/// Puts a row in the root, draws whether the tree learns from it, and sums the gradients of those
/// that it does. The draw is keyed by the row's place among all ranks'.
struct StartTree {
  static constexpr Reduction kReduction = Reduction::kSum;

  std::uint64_t seed = 0;
  int tree = 0;
  Range training;
  float subsample = 1;
  const QuantisedGradient* gradients = nullptr;
  Place* places = nullptr;

  LOCKSTEP_HD std::array<std::int64_t, 2> operator()(int row) const {
    const bool learns =
        row < training.size() &&
        (subsample == 1 || uniform(random_words(seed, Purpose::kRowSample, training.begin + row,
                                                tree)[0]) < subsample);
    places[row] = learns ? 1 : kIdle + 1;
    const QuantisedGradient term = learns ? gradients[row] : QuantisedGradient{};
    return {term.gradient, term.hessian};
  }
};

/// Grows trees level by level. All ranks grow the same tree, with one all-reduce of histograms a
/// level.
class Grower {
 public:
  Grower(const Backend& backend, const RowSource& source, Cuts cuts, const TreeSettings& settings,
         std::uint64_t seed, SharedBins* bins);

  /// Appends a tree to `forest`, and adds its leaves to `margins`. Both spans are device memory.
  void grow(std::span<const QuantisedGradient> gradients, GradientScale scale,
            std::span<float> margins, Forest& forest);

  [[nodiscard]] const BinMatrix& matrix() const { return matrix_; }

 private:
  void choose_columns(int tree);
  GradientSum start(int tree, const QuantisedGradient* gradients);
  const GradientSum* build_histograms(const Level& level, const QuantisedGradient* gradients,
                                      GradientScale scale);
  void split(const Level& level, const SplitRule& rule, const GradientSum* histograms);

  const Backend& backend_;
  Device& device_;
  Cuts cuts_;
  TreeSettings settings_;
  std::uint64_t seed_;
  Range training_;
  std::int64_t all_training_;
  HistogramLayout layout_;
  Buffer<Slot> slots_;
  Buffer<int> tile_offsets_;
  Buffer<int> column_offsets_;
  Buffer<Place> places_;
  Buffer<int> listed_rows_;
  Buffer<int> list_starts_;
  Buffer<int> list_counts_;
  Buffer<GradientSum> built_;
  std::array<Buffer<GradientSum>, 2> levels_;  ///< A level's histograms, and its parents', in turn.
  Buffer<NodeSplit> candidates_;
  Buffer<NodeSplit> splits_;
  Buffer<float> values_;
  Buffer<std::int64_t> root_;
  BinMatrix matrix_;
};

}  // namespace lockstep
