// A multilayer perceptron that forecasts, on the kernels of nn.
#include <fmt/format.h>
#include "lockstep/cluster/exact_sum.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/averaged_network.hpp"
#include "lockstep/learn/labelled_rows.hpp"
#include "lockstep/learn/mlp_tasks.hpp"
#include "lockstep/learn/tally_buffer.hpp"
#include "lockstep/model/network_predictor.hpp"

namespace lockstep {
namespace {

/// The scaled features and labels of a window, on the device.
class MlpData final : public TrainingData {
 public:
  explicit MlpData(const LearnerInputs& inputs)
      : rows(rows_for(inputs, {.lanes = inputs.settings.mlp.lanes})) {
    const World& world = inputs.backend.world;
    const RowSource& source = rows->source();
    const int all_lanes = inputs.settings.mlp.lanes;
    if (source.all_training < all_lanes) {
      throw InputError(fmt::format(
          "{}: too few bars: {} rows for training have a label, and --lanes {} needs one each",
          inputs.data.name(), source.all_training, all_lanes));
    }
    moments = rows->moments(world);
    scaling = rows->scaling(world);
    digest_ = world.sum(rows->digest());
    lanes = shard(all_lanes, world.size(), world.rank());
    std::vector<std::int32_t> starts{0};
    for (std::int64_t lane = lanes.begin; lane < lanes.end; ++lane)
      starts.push_back(static_cast<std::int32_t>(shard(source.all_training, all_lanes, lane).end -
                                                 source.training.begin));
    lane_starts = Buffer(*inputs.backend.device, starts);
    upload_rows(*inputs.backend.device);
  }

  [[nodiscard]] std::uint64_t digest() const override { return digest_; }

  std::shared_ptr<LabelledRows> rows;
  LabelMoments moments;
  RobustScaling scaling;
  Range lanes;  ///< This rank's lanes.
  Buffer<std::int32_t> lane_starts;
  Buffer<RegressionRows::Sample> samples;
  FeatureTable features;

 private:
  void upload_rows(Device& device) {
    const RowSource& source = rows->source();
    const double mean_weight = moments.weight / static_cast<double>(source.all_training);
    std::vector<RegressionRows::Sample> all;
    for (std::int64_t row = 0; row < source.training.size(); ++row)
      all.push_back(
          {static_cast<float>((rows->targets().labels[row] - moments.mean) / moments.deviation),
           static_cast<float>(rows->weight(row) / mean_weight)});
    samples = Buffer(device, all, "rows");
    features = FeatureTable(device, {0, source.count}, source.columns, Residence::kDevice);
    if (source.on_device && device.is_gpu()) return score_on_device(device);
    std::ignore = source.each_piece(device.threads(), {0, source.count}, RowSource::Pass::kUse,
                                    [&](int, Range piece, std::span<const float> values) {
                                      std::vector<float> scores(values.size());
                                      scaling.apply(values, scores.data(), source.columns);
                                      features.write(piece.begin, scores);
                                    });
  }

  void score_on_device(Device& device) const {
    const RowSource& source = rows->source();
    const int stride = features.view().row_bytes / 2;
    for (int first = 0; first < source.count; first += source.rows_at_once()) {
      for_each(device, std::min(source.rows_at_once(), source.count - first) * stride,
               NarrowScores{rows->scored(first, stride), features.narrow_row(first)});
    }
  }

  std::uint64_t digest_ = 0;
};

Batch mlp_batch(const MlpSettings& settings, Range lanes) {
  if (settings.batch % settings.lanes != 0)
    throw InputError(
        fmt::format("--batch {} must be a multiple of --lanes {}", settings.batch, settings.lanes));
  return {static_cast<int>(lanes.size()), settings.batch / settings.lanes};
}

class Mlp final : public Learner {
 public:
  Mlp(const LearnerInputs& inputs, const SharedData& data)
      : backend_(inputs.backend),
        settings_(inputs.settings.mlp),
        seed_(inputs.settings.seed),
        data_(std::static_pointer_cast<const MlpData>(data)),
        batch_(mlp_batch(settings_, data_->lanes)),
        network_(backend_, data_->features, batch_, settings_.network,
                 inputs.settings.network.kernels, seed_),
        tally_(backend_, 2),
        predictions_(*backend_.device, source().count - source().training.size(), "rows") {}

  [[nodiscard]] std::string path() const override { return network_.learning.path(); }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return std::int64_t{settings_.batch} * settings_.updates;
  }
  [[nodiscard]] int members_that_fill() const override {
    return network_.learning.members_that_fill(batch_);
  }

  void begin_iteration(int iteration, double /*progress*/) override {
    network_.begin_iteration(iteration, settings_.averaging);
    validated_.reset();
  }

  [[nodiscard]] Device::Work recordable_work() override {
    return [this] {
      const RegressionRows rows{data_->samples.data(), data_->lane_starts.data()};
      for (int update = 0; update < settings_.updates; ++update) {
        network_.learning.gradient(
            batch_, SquaredError{rows, network_.schedule(), seed_,
                                 static_cast<int>(data_->lanes.begin), update * batch_.rows});
        network_.learning.optimiser_step(settings_.batch, &network_.schedule()->learning_rate);
      }
      network_.update_average();
      network_.average.forward_steps(0, batch_.lanes * batch_.rows, 1,
                                     MeasureError{rows, batch_.rows, tally_.on_device()});
      tally_.sum_over_ranks();
      tally_.send({network_.learning.counts()});
    };
  }

  Metrics end_iteration() override {
    const Tally tally = tally_.take();
    return {
        {"rmse", data_->moments.deviation * std::sqrt(ratio(tally.mean(0, 1), tally.mean(1, 1)))}};
  }

  [[nodiscard]] std::function<Snapshot()> keep_model() const override {
    const Shape& shape = network_.average.shapes()[0];
    std::vector<float> parameters = network_.average.parameters();
    for (float& value : std::span(parameters).subspan(shape.offset_of(shape.depth)))
      value = static_cast<float>(value * data_->moments.deviation);
    parameters.back() = static_cast<float>(parameters.back() + data_->moments.mean);
    return [model = network_model(data_->scaling, shape, std::move(parameters))] { return model; };
  }

  [[nodiscard]] std::vector<float> validation_predictions() const override {
    if (validated_) return *validated_;
    if (const auto count = static_cast<int>(predictions_.size()); count > 0)
      network_.average.forward_steps(
          0, count, 1,
          PredictRows{{}, static_cast<int>(source().training.size()), predictions_.data()});
    std::vector<float>& values = validated_.emplace(predictions_.download());
    for (float& value : values)
      value = static_cast<float>(value * data_->moments.deviation + data_->moments.mean);
    return values;
  }

  [[nodiscard]] std::optional<ValidationScore> validation_loss() const override {
    const double loss = data_->rows->validation_error(backend_.world, validation_predictions());
    return ValidationScore{-loss, {{"rmse", std::sqrt(loss)}}};
  }

  [[nodiscard]] Snapshot save() const override { return network_.save(); }
  void restore(const Snapshot& saved) override {
    network_.restore(saved);
    validated_.reset();
  }

 private:
  [[nodiscard]] const RowSource& source() const { return data_->rows->source(); }

  const Backend& backend_;
  MlpSettings settings_;
  std::uint64_t seed_;
  std::shared_ptr<const MlpData> data_;
  Batch batch_;
  mutable AveragedNetwork network_;  ///< Running it changes only its buffers.
  TallyBuffer tally_;
  Buffer<float> predictions_;
  /// The latest iteration's predictions, once they are asked for.
  mutable std::optional<std::vector<float>> validated_;
};

Demands mlp_demands(const LearnSettings& settings) {
  const MlpSettings& mlp = settings.mlp;
  return {.lanes = mlp.lanes,
          .shares_launches = true,
          .data = fmt::to_string(mlp.lanes),
          .shape = fmt::format("{} {} {} {} {}", mlp.lanes, mlp.batch, mlp.updates,
                               mlp.network.hidden, mlp.network.depth)};
}

MemoryNeeds mlp_memory(const LearnSettings& settings, const Workload& work) {
  const std::size_t rows = (work.training + work.validation) / work.ranks;
  return {labelled_rows_memory(settings, work).fold + scaling_memory(work) + 8 * rows,
          8 * work.validation / work.ranks, rows * (work.row_bytes() + 8)};
}

}  // namespace

// Bars are mostly noise, and get much more decay and averaging than a plain table does.
Algorithm mlp_algorithm() {
  return {"mlp",
          Output::kPredictions,
          make_data<MlpData>,
          make_learner<Mlp>,
          mlp_demands,
          mlp_memory,
          {{"early-stopping-rounds", "15"}, {"early-stopping-window", "5"}},
          {{"early-stopping-rounds", "15"}, {"weight-decay", "0.1"}, {"averaging", "0.5"}}};
}

}  // namespace lockstep
