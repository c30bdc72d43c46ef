#include <fmt/format.h>

#include "lockstep/core/stopwatch.hpp"
#include "lockstep/learn/tree_policy.hpp"
#include "lockstep/learn/tree_rows.hpp"

namespace lockstep {
namespace {

/// Returns on validation jump from one threshold to the next by luck, so they are smoothed.
constexpr int kThresholdNeighbours = 12;

class Gbdt final : public Learner {
 public:
  explicit Gbdt(const LearnerInputs& inputs)
      : backend_(inputs.backend),
        settings_(inputs.settings.boosting),
        validation_(inputs.holdout),
        rows_(inputs),
        booster_(
            backend_, rows_.source(),
            find_cuts(backend_, rows_.source(), rows_.categorical(), inputs.settings.trees.max_bin),
            rows_.targets(), inputs.settings.trees, inputs.settings.seed),
        start_up_seconds_(start_up_.seconds()),
        digest_(backend_.world.sum(rows_.digest())) {}

  /// One path serves CPU and GPU, since they give the same bits.
  [[nodiscard]] std::string path() const override { return "histogram"; }
  [[nodiscard]] std::string remark() const override {
    return fmt::format("label: {}; {}", settings_.label, booster_.matrix().storage());
  }
  [[nodiscard]] Metrics timings() const override {
    const double reading = rows_.reading_seconds() + booster_.matrix().upload_seconds();
    return {{"reading_seconds", reading}, {"binning_seconds", start_up_seconds_ - reading}};
  }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return rows_.source().all_training;
  }
  [[nodiscard]] std::uint64_t data_digest() const override { return digest_; }

  Metrics iterate(int /*iteration*/, double /*progress*/) override {
    booster_.boost();
    return describe(booster_.losses()[0]);
  }

  [[nodiscard]] Snapshot model() const override { return booster_.forest().snapshot(); }
  [[nodiscard]] PendingValidation validate() const override {
    const double loss = booster_.losses()[1];
    return {{},
            [verdict = ValidationScore{-loss, describe(loss)}] { return verdict; },
            [&forest = booster_.forest(), trees = booster_.forest().roots.size()] {
              return forest.first(trees).snapshot();
            }};
  }

  std::optional<ValidationScore> finish(Snapshot& model) const override {
    if (validation_ == nullptr) return std::nullopt;
    const Forest forest = Forest::from(model);
    const Signal signal = [&](const Tape& tape) {
      return tree_signal(forest, forest.predict(tape.features, backend_.device->threads()),
                         settings_.smoothing);
    };
    const BestThreshold best = settings_.threshold
                                   ? BestThreshold{*settings_.threshold}
                                   : validation_->choose_threshold(signal, kThresholdNeighbours);
    model.put("rule", std::array{SignalRule{settings_.smoothing, best.threshold}});
    return score_of(settings_.threshold
                        ? validation_->score(validation_->trade(tree_strategy(model)))
                        : best.measures);
  }

  [[nodiscard]] Snapshot save() const override { return booster_.save(); }
  void restore(const Snapshot& saved) override { booster_.restore(saved); }

 private:
  [[nodiscard]] Metrics describe(double loss) const {
    if (booster_.forest().loss == Loss::kSquaredError) return {{"rmse", std::sqrt(loss)}};
    return {{"log_loss", loss}};
  }

  Stopwatch start_up_;
  const Backend& backend_;
  BoostingSettings settings_;
  const Holdout* validation_;
  TreeRows rows_;
  Booster booster_;
  double start_up_seconds_;
  std::uint64_t digest_;
};

}  // namespace

std::unique_ptr<Learner> make_gbdt(const LearnerInputs& inputs) {
  return std::make_unique<Gbdt>(inputs);
}

}  // namespace lockstep
