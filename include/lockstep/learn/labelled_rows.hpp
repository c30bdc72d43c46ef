#pragma once

#include <atomic>

#include <optional>
#include "lockstep/data/robust_scaling.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/model/rows.hpp"
#include "lockstep/trees/booster.hpp"
#include "lockstep/trees/device_rows.hpp"

namespace lockstep {

/// What a forecaster asks of its rows.
struct RowRequest {
  Loss loss = Loss::kSquaredError;
  int classes = 0;               ///< Softmax's classes; 0 for as many as the labels show.
  std::string categorical = {};  ///< Names or numbers of columns, with commas between.
  /// Each rank gets whole lanes of the training rows; with 0, an even share of the rows.
  int lanes = 0;
};

/// Figures of the labels and weights, over all ranks.
struct LabelMoments {
  double mean = 0;       ///< The weighted mean of the training labels.
  double deviation = 1;  ///< The training labels' weighted deviation; 1 where they are all equal.
  double weight = 0;     ///< The sum of the training rows' weights.
};

/// The host memory that LabelledRows takes, to which a forecaster adds its own.
MemoryNeeds labelled_rows_memory(const LearnSettings& settings, const Workload& work);

/// A rank's share of the rows that a forecaster learns from and is validated on. A row is left out
/// if it has no label, is outside the universe, or has a label that would reach past its window.
class LabelledRows {
 public:
  /// Labels the rows and shares them out. All ranks must construct it together.
  LabelledRows(const LearnerInputs& inputs, const RowRequest& request);
  LabelledRows(const LabelledRows&) = delete;
  LabelledRows& operator=(const LabelledRows&) = delete;

  [[nodiscard]] const RowSource& source() const { return source_; }
  [[nodiscard]] const Targets& targets() const { return targets_; }
  [[nodiscard]] std::span<const int> categorical() const { return categorical_; }
  /// The weight of one of this rank's rows.
  [[nodiscard]] double weight(std::size_t row) const {
    return targets_.is_weighted ? targets_.weights[row] : 1;
  }
  /// The moments of the training labels. All ranks must call it together.
  [[nodiscard]] LabelMoments moments(const World& world) const;
  /// The weighted mean squared error of predictions for this rank's validation rows, over all
  /// ranks.
  [[nodiscard]] double validation_error(const World& world,
                                        std::span<const float> predictions) const;
  /// The features' scaling. The first call fits it to a sample of the training rows, and all ranks
  /// must make that call together.
  const RobustScaling& scaling(const World& world);
  /// Robust z-scores of the rows that lie on the device. `scaling` must have been called.
  [[nodiscard]] ScoredRows scored(int first, int stride) const;
  /// A hash of this rank's rows, once they have been read in a survey.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  /// The seconds that it took to make the labels.
  [[nodiscard]] double reading_seconds() const { return reading_seconds_; }

 private:
  Range add_window(const LearnerInputs& inputs, std::span<const SymbolRows> all,
                   std::int64_t& count, int lanes);
  void locate_on_device();
  void count_outputs(const LearnerInputs& inputs);
  [[nodiscard]] SharedArray<float> read(Range rows, RowSource::Pass pass);
  [[nodiscard]] std::uint64_t digest_of(std::int64_t row, std::int64_t row_in_file,
                                        std::span<const float> values) const;
  [[nodiscard]] std::int64_t position_of(std::int64_t row) const {
    return kept_.empty() ? row : kept_[row];
  }

  const Dataset& data_;
  Device& device_;
  int threads_;
  RowRequest request_;
  std::vector<int> categorical_;
  std::vector<SymbolRows> parts_;
  /// The index among the parts' rows of each row that is kept. It is empty where all are.
  std::vector<std::int32_t> kept_;
  RowSource source_;
  Targets targets_;
  std::optional<RobustScaling> scaling_;
  // Where the rows lie on the device.
  std::optional<LocatedRows> located_;
  Buffer<float> medians_;
  Buffer<float> scales_;
  std::atomic<std::uint64_t> digest_ = 0;
  std::atomic<std::int64_t> surveyed_ = 0;  ///< Only the first survey of the rows is hashed.
  double reading_seconds_ = 0;
};

/// The rows that `inputs` bring, or else new ones.
std::shared_ptr<LabelledRows> rows_for(const LearnerInputs& inputs, const RowRequest& request);

/// The bytes that fitting `LabelledRows::scaling` takes.
std::size_t scaling_memory(const Workload& work);

}  // namespace lockstep
