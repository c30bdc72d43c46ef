#include <fmt/format.h>

#include "lockstep/core/stopwatch.hpp"
#include "lockstep/learn/labelled_rows.hpp"

namespace lockstep {
namespace {

Loss loss_named(const std::string& objective) {
  if (objective.ends_with("logistic")) return Loss::kLogistic;
  return objective.find("soft") != std::string::npos ? Loss::kSoftmax : Loss::kSquaredError;
}

RowRequest tree_rows(const TreeSettings& trees) {
  return {loss_named(trees.objective), trees.num_class, trees.categorical};
}

/// The labels, cuts and bins of a window.
class TreeData final : public TrainingData {
 public:
  explicit TreeData(const LearnerInputs& inputs)
      : rows(rows_for(inputs, tree_rows(inputs.settings.trees))),
        cuts(find_cuts(inputs.backend, rows->source(), rows->categorical(),
                       inputs.settings.trees.max_bin)),
        digest_(inputs.backend.world.sum(rows->digest())) {
    if (inputs.has_room) bins.get(inputs.backend, rows->source(), cuts, rows->source().columns);
    seconds = age.seconds();
  }

  [[nodiscard]] std::uint64_t digest() const override { return digest_; }

  Stopwatch age;
  std::shared_ptr<const LabelledRows> rows;
  Cuts cuts;
  mutable SharedBins bins;
  double seconds = 0;  ///< The time that it took to make this data.

 private:
  std::uint64_t digest_;
};

class Gbdt final : public Learner {
 public:
  Gbdt(const LearnerInputs& inputs, const SharedData& data)
      : data_(std::static_pointer_cast<const TreeData>(data)),
        label_(inputs.settings.label.kind),
        booster_(inputs.backend, data_->rows->source(), data_->cuts, data_->rows->targets(),
                 inputs.settings.trees, inputs.settings.seed, &data_->bins),
        start_up_seconds_(data_->seconds + start_up_.seconds()) {}

  /// One path serves CPU and GPU, since they give the same bits.
  [[nodiscard]] std::string path() const override { return "histogram"; }
  [[nodiscard]] std::string remark() const override {
    return fmt::format("label: {}; {}", label_, booster_.matrix().bins().storage());
  }
  [[nodiscard]] Metrics timings() const override {
    const double reading = data_->rows->reading_seconds() + data_->cuts.reading_seconds +
                           booster_.matrix().bins().reading_seconds();
    return {{"reading_seconds", reading}, {"binning_seconds", start_up_seconds_ - reading}};
  }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return data_->rows->source().all_training;
  }

  Metrics end_iteration() override {
    booster_.boost();
    return describe(booster_.losses()[0]);
  }

  [[nodiscard]] std::function<Snapshot()> keep_model() const override {
    return [&forest = booster_.forest(), trees = booster_.forest().roots.size()] {
      return forest.first(trees).snapshot();
    };
  }

  [[nodiscard]] std::optional<ValidationScore> validation_loss() const override {
    return ValidationScore{-booster_.losses()[1], describe(booster_.losses()[1])};
  }

  [[nodiscard]] std::vector<float> validation_predictions() const override {
    return booster_.validation_margins();
  }

  [[nodiscard]] Snapshot save() const override { return booster_.save(); }
  void restore(const Snapshot& saved) override { booster_.restore(saved); }

 private:
  [[nodiscard]] Metrics describe(double loss) const {
    if (booster_.forest().loss == Loss::kSquaredError) return {{"rmse", std::sqrt(loss)}};
    return {{"log_loss", loss}};
  }

  Stopwatch start_up_;
  std::shared_ptr<const TreeData> data_;
  std::string label_;
  Booster booster_;
  double start_up_seconds_;
};

Demands gbdt_demands(const LearnSettings& settings) {
  const TreeSettings& trees = settings.trees;
  return {.grows_with_rows = true,
          .data = fmt::format("{} {} {} {}", trees.max_bin, trees.objective, trees.num_class,
                              trees.categorical)};
}

// The cuts are found from a sample, and a checkpoint holds copies of each row's margin.
MemoryNeeds gbdt_memory(const LearnSettings& settings, const Workload& work) {
  const std::size_t rows = work.training + work.validation;
  const RowSource source{.columns = work.features,
                         .all_training = static_cast<std::int64_t>(work.training)};
  return {labelled_rows_memory(settings, work).fold + source.rows_sampled() * work.row_bytes(),
          12 * rows, rows * 32 / work.ranks};
}

}  // namespace

// Bars are mostly noise, and get shallow, slow trees. A plain table gets XGBoost's defaults.
Algorithm gbdt_algorithm() {
  return {"gbdt",
          Output::kPredictions,
          make_data<TreeData>,
          make_learner<Gbdt>,
          gbdt_demands,
          gbdt_memory,
          {{"iterations", "500"},
           {"subsample", "0.8"},
           {"colsample-bytree", "0.5"},
           {"early-stopping-rounds", "50"},
           {"early-stopping-window", "20"}},
          {{"depth", "6"}, {"learning-rate", "0.3"}, {"min-child-weight", "1"}}};
}

}  // namespace lockstep
