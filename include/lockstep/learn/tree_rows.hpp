#pragma once

#include <atomic>

#include "lockstep/learn/learner.hpp"
#include "lockstep/trees/booster.hpp"

namespace lockstep {

/// Features, of which those in the `categorical` columns must be categories or NaN.
SharedArray<float> read_tree_features(const Dataset& data, Range rows,
                                      std::span<const int> categorical);
/// The data set's labels, which must be in the loss's range, or NaN.
SharedArray<float> read_tree_labels(const Dataset& data, Range rows, Loss loss, int classes);

/// What trees learn, for the parts end to end. A row that is left out gets NaN. Each part must have
/// `label_reach` rows after it.
std::vector<float> tree_targets(const Dataset& data, std::span<const SymbolRows> parts,
                                const MarketSettings& market, const BoostingSettings& settings,
                                int threads);

/// A rank's share of the rows that trees learn from and are validated on. A row is left out if it
/// has no label, is outside the universe, or has a label that would reach past its window.
class TreeRows {
 public:
  explicit TreeRows(const LearnerInputs& inputs);
  TreeRows(const TreeRows&) = delete;
  TreeRows& operator=(const TreeRows&) = delete;

  [[nodiscard]] const RowSource& source() const { return source_; }
  [[nodiscard]] const Targets& targets() const { return targets_; }
  [[nodiscard]] std::span<const int> categorical() const { return categorical_; }
  /// Of this rank's rows, once they have been surveyed.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  /// Of the labels.
  [[nodiscard]] double reading_seconds() const { return reading_seconds_; }

 private:
  Range add_window(const LearnerInputs& inputs, std::span<const SymbolRows> all,
                   std::int64_t& count);
  void count_outputs(const LearnerInputs& inputs);
  [[nodiscard]] SharedArray<float> read(Range rows, RowSource::Pass pass);
  [[nodiscard]] std::uint64_t digest_of(std::int64_t row, std::int64_t row_in_file,
                                        std::span<const float> values) const;
  [[nodiscard]] std::int64_t position_of(std::int64_t row) const {
    return kept_.empty() ? row : kept_[row];
  }

  const Dataset& data_;
  int threads_;
  std::vector<int> categorical_;
  std::vector<SymbolRows> parts_;
  /// Where some rows of the parts are left out: the positions of the others.
  std::vector<std::int32_t> kept_;
  RowSource source_;
  Targets targets_;
  std::atomic<std::uint64_t> digest_ = 0;
  double reading_seconds_ = 0;
};

}  // namespace lockstep
