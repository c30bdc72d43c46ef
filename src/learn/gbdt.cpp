#include <fmt/format.h>

#include "lockstep/core/stopwatch.hpp"
#include "lockstep/learn/tree_rows.hpp"

namespace lockstep {
namespace {

/// The labels, cuts and bins of a window.
class TreeData final : public TrainingData {
 public:
  explicit TreeData(const LearnerInputs& inputs)
      : rows(inputs),
        cuts(find_cuts(inputs.backend, rows.source(), rows.categorical(),
                       inputs.settings.trees.max_bin)),
        digest_(inputs.backend.world.sum(rows.digest())) {
    if (inputs.has_room) bins.get(inputs.backend, rows.source(), cuts, rows.source().columns);
    seconds = age.seconds();
  }

  [[nodiscard]] std::uint64_t digest() const override { return digest_; }

  Stopwatch age;
  TreeRows rows;
  Cuts cuts;
  mutable SharedBins bins;
  double seconds = 0;  ///< That it took to make.

 private:
  std::uint64_t digest_;
};

class Gbdt final : public Learner {
 public:
  Gbdt(const LearnerInputs& inputs, const SharedData& data)
      : data_(std::static_pointer_cast<const TreeData>(data)),
        label_(inputs.settings.boosting.label),
        booster_(inputs.backend, data_->rows.source(), data_->cuts, data_->rows.targets(),
                 inputs.settings.trees, inputs.settings.seed, &data_->bins),
        start_up_seconds_(data_->seconds + start_up_.seconds()) {}

  /// One path serves CPU and GPU, since they give the same bits.
  [[nodiscard]] std::string path() const override { return "histogram"; }
  [[nodiscard]] std::string remark() const override {
    return fmt::format("label: {}; {}", label_, booster_.matrix().bins().storage());
  }
  [[nodiscard]] Metrics timings() const override {
    const double reading = data_->rows.reading_seconds() + data_->cuts.reading_seconds +
                           booster_.matrix().bins().reading_seconds();
    return {{"reading_seconds", reading}, {"binning_seconds", start_up_seconds_ - reading}};
  }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return data_->rows.source().all_training;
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

}  // namespace

SharedData prepare_for_trees(const LearnerInputs& inputs) {
  return std::make_shared<TreeData>(inputs);
}

std::unique_ptr<Learner> make_gbdt(const LearnerInputs& inputs, const SharedData& data) {
  return std::make_unique<Gbdt>(inputs, data);
}

}  // namespace lockstep
