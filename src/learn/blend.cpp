// An ensemble of the other forecasters. They learn one label, so their predictions are in one unit,
// and it takes their mean.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include "lockstep/cluster/exact_sum.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/blend_weights.hpp"
#include "lockstep/learn/labelled_rows.hpp"
#include "lockstep/model/ensemble_predictor.hpp"

namespace lockstep {
namespace {

constexpr const char* kBlend = "blend";

std::vector<const Algorithm*> parts_of(const BlendSettings& settings) {
  std::vector<std::string> known = forecaster_names();
  std::erase(known, kBlend);
  std::vector<const Algorithm*> parts;
  for (const std::string& name : settings.names()) {
    const auto found =
        std::ranges::find_if(known, [&](const std::string& one) { return is_word(name, one); });
    if (found == known.end())
      throw InputError(
          fmt::format("--blend takes {}, not {}", fmt::join(known, ", "), quote(name)));
    if (std::ranges::count(parts, *found, &Algorithm::name) > 0)
      throw InputError(fmt::format("--blend has {} twice", *found));
    parts.push_back(&find_algorithm(*found));
  }
  if (parts.empty())
    throw InputError(fmt::format("--blend needs some of {}", fmt::join(known, ", ")));
  return parts;
}

/// The weights that the user gave the models; empty where none are given.
std::vector<double> given_weights(const BlendSettings& settings) {
  std::vector<double> weights;
  for (const std::string& text : split_list(settings.weights))
    weights.push_back(parse_real(text).value_or(-1));
  if (weights.empty() || (weights.size() == settings.names().size() &&
                          std::ranges::min(weights) >= 0 && std::ranges::max(weights) > 0))
    return weights;
  throw InputError(fmt::format(
      "--blend-weights must be a number from 0 up for each of {}, and not all 0; it is {}",
      settings.parts, quote(settings.weights)));
}

// A blend's models take turns, so each records its own launches.
Demands blend_demands(const LearnSettings& settings) {
  Demands all{.data = settings.blend.parts, .shape = settings.blend.parts + settings.blend.weights};
  for (const Algorithm* part : parts_of(settings.blend)) {
    const Demands own = part->demands(settings);
    all.lanes = std::max(all.lanes, own.lanes);
    all.grows_with_rows = all.grows_with_rows || own.grows_with_rows;
    all.data += "; " + own.data;
    all.shape += "; " + own.shape;
  }
  return all;
}

MemoryNeeds blend_memory(const LearnSettings& settings, const Workload& work) {
  const std::size_t shared = labelled_rows_memory(settings, work).fold;
  MemoryNeeds all{shared};
  for (const Algorithm* part : parts_of(settings.blend)) {
    const MemoryNeeds own = part->memory(settings, work);
    all = {all.fold + own.fold - shared, all.member + own.member + 12 * work.validation,
           all.least_on_device + own.least_on_device};
  }
  return all;
}

/// What each of the models prepares, from rows that are labelled once.
class BlendData final : public TrainingData {
 public:
  explicit BlendData(const LearnerInputs& inputs)
      : rows(rows_for(inputs, {.categorical = inputs.settings.trees.categorical,
                               .lanes = blend_demands(inputs.settings).lanes})),
        moments(rows->moments(inputs.backend.world)) {
    const RowSource& source = rows->source();
    const auto terms = [&](std::size_t i) {
      return [weight = rows->weight(source.training.size() + i)](std::size_t column) {
        return column == 0 ? weight : 1;
      };
    };
    const std::vector<double> sums = exact_sums(
        inputs.backend.world, source.count - source.training.size(), FewColumns<2>(), terms);
    mean_weight_ = ratio(sums[0], sums[1]);
    LearnerInputs shared = inputs;
    shared.rows = rows;
    for (const Algorithm* part : parts_of(inputs.settings.blend))
      parts.push_back(part->prepare(shared));
  }

  [[nodiscard]] std::uint64_t digest() const override { return parts[0]->digest(); }

  /// The errors of predictions for this rank's validation rows, as BlendErrors takes them.
  [[nodiscard]] std::vector<float> errors_of(std::vector<float> predictions) const {
    const double unit = moments.deviation * std::sqrt(mean_weight_ > 0 ? mean_weight_ : 1);
    for (std::size_t row = rows->source().training.size(); float& value : predictions) {
      const double error = (double{value} - rows->targets().labels[row]) / unit *
                           (rows->targets().is_weighted ? std::sqrt(rows->weight(row)) : 1);
      value = static_cast<float>(
          std::clamp<double>(error, -BlendErrors::kLargest, BlendErrors::kLargest));
      ++row;
    }
    return predictions;
  }

  std::shared_ptr<LabelledRows> rows;
  LabelMoments moments;
  std::vector<SharedData> parts;

 private:
  double mean_weight_ = 0;  ///< The mean weight of the validation rows.
};

/// One of a blend's models, which stops by itself, and keeps its best iteration.
struct BlendPart {
  /// What a checkpoint holds of this model, beside its arrays.
  struct Progress {
    std::int64_t iterations = 0;
    double training_loss = 0;
  };

  std::string name;
  BlendSettings::Stopping stopping;
  std::unique_ptr<Learner> learner;
  Device::Work recorded;
  Progress progress;
  BestIteration best;
  std::function<Snapshot()> kept;
  std::vector<float> errors;  ///< The kept model's errors on validation.

  [[nodiscard]] bool is_done() const {
    const auto done = static_cast<int>(progress.iterations);
    return learner->has_converged() || best.has_stalled(done, stopping.rounds) ||
           (stopping.iterations && done >= *stopping.iterations);
  }

  /// Trains for one iteration, and returns whether its model is kept.
  bool iterate(Device& device, bool validates) {
    if (!recorded && learner->recordable_work())
      recorded = device.record({learner->recordable_work()});
    learner->begin_iteration(static_cast<int>(progress.iterations++), 0);
    if (recorded) recorded();
    progress.training_loss = metric(learner->end_iteration(), "rmse");
    if (validates &&
        !best.add(static_cast<int>(progress.iterations),
                  learner->validation_loss().value_or(ValidationScore()).score, stopping.window))
      return false;
    kept = learner->keep_model();
    return true;
  }

  [[nodiscard]] Snapshot save(const World& world) const {
    Snapshot saved;
    saved.put_folder("learner", learner->save());
    saved.put_folder("kept", kept());
    saved.put("progress", std::array{progress});
    saved.put("best_iteration", std::array{best.iteration});
    saved.put("best_merit", std::array{best.merit});
    saved.put("recent_scores", best.recent);
    saved.put("errors", world.gather(errors));
    return saved;
  }

  void restore(const World& world, const Snapshot& saved) {
    progress = saved.one<Progress>("progress");
    if (progress.iterations > 0) learner->restore(saved.folder("learner"));
    kept = [model = saved.folder("kept")] { return model; };
    best = {saved.one<int>("best_iteration"), saved.one<double>("best_merit"),
            saved.get<double>("recent_scores")};
    const std::vector<float> all = saved.get<float>("errors");
    const Range own = shard(std::ssize(all), world.size(), world.rank());
    errors.assign(all.begin() + own.begin, all.begin() + own.end);
  }
};

/// An ensemble of forecasters. In each iteration, each that has not stopped does one of its own.
class Blend final : public Learner {
 public:
  Blend(const LearnerInputs& inputs, const SharedData& data)
      : backend_(inputs.backend),
        data_(std::static_pointer_cast<const BlendData>(data)),
        validates_(inputs.validation.bars() > 0),
        given_(given_weights(inputs.settings.blend)) {
    const RowSource& source = data_->rows->source();
    constant_errors_ = data_->errors_of(std::vector(source.count - source.training.size(),
                                                    static_cast<float>(data_->moments.mean)));
    const BlendSettings& settings = inputs.settings.blend;
    for (const Algorithm* algorithm : parts_of(settings)) {
      const auto stopping = settings.stopping.find(algorithm->name);
      const std::size_t index = parts_.size();
      BlendPart& part = parts_.emplace_back();
      part.name = algorithm->name;
      if (stopping != settings.stopping.end()) part.stopping = stopping->second;
      if (!given_.empty() && given_[index] == 0) part.stopping.iterations = 0;
      part.learner = algorithm->make(inputs, data_->parts[index]);
      part.kept = part.learner->keep_model();
      part.errors = constant_errors_;
    }
    weigh();
  }

  /// The path of the blend's network, if it has one, since only that differs between devices.
  [[nodiscard]] std::string path() const override {
    const auto network = std::ranges::find_if(
        parts_, [](const BlendPart& part) { return part.learner->recordable_work() != nullptr; });
    return (network != parts_.end() ? *network : parts_.back()).learner->path();
  }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return data_->rows->source().all_training;
  }
  [[nodiscard]] bool has_converged() const override {
    return std::ranges::all_of(parts_, &BlendPart::is_done);
  }
  [[nodiscard]] bool keeps_best() const override { return true; }

  Metrics end_iteration() override {
    bool has_changed = false;
    for (BlendPart& part : parts_) {
      if (part.is_done() || !part.iterate(*backend_.device, validates_) || !validates_) continue;
      part.errors = data_->errors_of(part.learner->validation_predictions());
      has_changed = true;
    }
    if (has_changed) weigh();
    Metrics metrics{{"rmse", 0}};
    const std::vector<double> shares = normalised(weights_);
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      metrics[0].second += shares[i] * parts_[i].progress.training_loss;
      if (parts_[i].progress.iterations > 0)
        metrics.emplace_back(parts_[i].name + "_rmse", parts_[i].progress.training_loss);
    }
    return metrics;
  }

  [[nodiscard]] std::function<Snapshot()> keep_model() const override {
    std::vector<std::pair<std::string, std::function<Snapshot()>>> kept;
    std::vector<double> weights;
    SettingValues choices;
    if (validates_ && given_.empty())
      choices["blend-weights"] = fmt::to_string(fmt::join(weights_, ","));
    for (std::size_t i = 0; const BlendPart& part : parts_) {
      if (weights_[i++] == 0) continue;
      kept.emplace_back(part.name, part.kept);
      weights.push_back(weights_[i - 1]);
      if (part.best.iteration > 0 && find_algorithm(part.name).is_iterative)
        choices[part.name + ".iterations"] = fmt::to_string(part.best.iteration);
    }
    return [kept, weights, choices] {
      std::vector<Snapshot> models;
      SettingValues all = choices;
      for (const auto& [name, model] : kept) {
        for (const auto& [setting, value] : choices_of(models.emplace_back(model())))
          all[fmt::format("{}.{}", name, setting)] = value;
      }
      Snapshot blend = blend_model(models, normalised(weights));
      for (const auto& [setting, value] : all) add_choice(blend, setting, value);
      return blend;
    };
  }

  [[nodiscard]] std::optional<ValidationScore> validation_loss() const override {
    return ValidationScore{-loss_, {{"rmse", std::sqrt(loss_)}}};
  }

  [[nodiscard]] Snapshot save() const override {
    Snapshot saved;
    for (const BlendPart& part : parts_) saved.put_folder(part.name, part.save(backend_.world));
    return saved;
  }
  void restore(const Snapshot& saved) override {
    for (BlendPart& part : parts_) part.restore(backend_.world, saved.folder(part.name));
    weigh();
  }

 private:
  void weigh() {
    std::vector<std::span<const float>> all;
    for (const BlendPart& part : parts_) all.emplace_back(part.errors);
    all.emplace_back(constant_errors_);
    const BlendErrors errors(backend_.world, all);
    weights_ = given_.empty() ? errors.choose() : given_;
    loss_ = errors.loss(normalised(weights_)) * data_->moments.deviation * data_->moments.deviation;
  }

  const Backend& backend_;
  std::shared_ptr<const BlendData> data_;
  bool validates_;
  std::vector<double> given_;
  std::vector<float> constant_errors_;
  std::vector<BlendPart> parts_;
  std::vector<double> weights_;
  double loss_ = 0;  ///< The mean squared error on validation.
};

/// The models' own defaults, each under its prefix. The blend runs as long as the longest of them
/// may.
SettingValues with_prefixes(std::span<const Algorithm> parts, SettingValues Algorithm::* defaults) {
  SettingValues all;
  std::int64_t iterations = 100;
  for (const Algorithm& part : parts) {
    for (const auto& [name, value] : part.*defaults) {
      if (name != "iterations") all[fmt::format("{}.{}", part.name, name)] = value;
      if (name == "iterations") iterations = std::max(iterations, parse_integer(value).value_or(0));
    }
  }
  all["iterations"] = fmt::to_string(iterations);
  return all;
}

}  // namespace

Algorithm blend_algorithm(std::span<const Algorithm> parts) {
  return {kBlend,
          Output::kPredictions,
          make_data<BlendData>,
          make_learner<Blend>,
          blend_demands,
          blend_memory,
          with_prefixes(parts, &Algorithm::on_bars),
          with_prefixes(parts, &Algorithm::on_tables)};
}

}  // namespace lockstep
