// A multilayer perceptron that forecasts, on the kernels of nn.
#include <fmt/format.h>
#include "lockstep/cluster/exact_sum.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/labelled_rows.hpp"
#include "lockstep/learn/mlp_tasks.hpp"
#include "lockstep/learn/tally_buffer.hpp"
#include "lockstep/model/network_predictor.hpp"
#include "lockstep/nn/networks.hpp"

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
  Range lanes;  ///< This rank's.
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
    std::ignore = source.each_piece(device.threads(), {0, source.count}, RowSource::Pass::kUse,
                                    [&](int, Range piece, std::span<const float> values) {
                                      std::vector<float> scores(values.size());
                                      scaling.apply(values, scores.data(), source.columns);
                                      features.write(piece.begin, scores);
                                    });
  }

  std::uint64_t digest_ = 0;
};

Batch mlp_batch(const MlpSettings& settings, Range lanes) {
  if (settings.batch % settings.lanes != 0)
    throw InputError(
        fmt::format("--batch {} must be a multiple of --lanes {}", settings.batch, settings.lanes));
  return {static_cast<int>(lanes.size()), settings.batch / settings.lanes};
}

NetworkSettings mlp_network(const LearnSettings& settings) {
  NetworkSettings network = settings.mlp.network;
  network.kernels = settings.network.kernels;
  return network;
}

/// One network learns at a constant rate. The model is a moving average of it, which sheds the
/// noise of the latest batches.
class Mlp final : public Learner {
 public:
  Mlp(const LearnerInputs& inputs, const SharedData& data)
      : backend_(inputs.backend),
        settings_(inputs.settings.mlp),
        seed_(inputs.settings.seed),
        data_(std::static_pointer_cast<const MlpData>(data)),
        batch_(mlp_batch(settings_, data_->lanes)),
        learning_(
            backend_,
            {{data_->features.columns(), 0, settings_.network.hidden, settings_.network.depth, 1}},
            data_->features, batch_, mlp_network(inputs.settings)),
        averaged_(backend_, learning_.shapes(), data_->features, {}, mlp_network(inputs.settings)),
        schedule_(*backend_.device, 1),
        tally_(backend_, 2),
        predictions_(*backend_.device, source().count - source().training.size(), "rows") {
    learning_.set_parameters(initial_parameters(learning_.shapes(), seed_, 0));
    averaged_.set_parameters(learning_.parameters());
  }

  [[nodiscard]] std::string path() const override { return learning_.path(); }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return std::int64_t{settings_.batch} * settings_.updates;
  }
  [[nodiscard]] int members_that_fill() const override {
    return learning_.members_that_fill(batch_);
  }

  void begin_iteration(int iteration, double /*progress*/) override {
    schedule_.send(
        MlpSchedule::at(iteration, settings_.network.learning_rate, settings_.averaging));
    validated_.reset();
  }

  [[nodiscard]] Device::Work recordable_work() override {
    return [this] {
      const RegressionRows rows{data_->samples.data(), data_->lane_starts.data()};
      for (int update = 0; update < settings_.updates; ++update) {
        learning_.gradient(
            batch_, SquaredError{rows, schedule_.data(), seed_,
                                 static_cast<int>(data_->lanes.begin), update * batch_.rows});
        learning_.optimiser_step(settings_.batch, &schedule_.data()->learning_rate);
      }
      averaged_.follow(learning_, &schedule_.data()->average_share);
      averaged_.forward_steps(0, batch_.lanes * batch_.rows, 1,
                              MeasureError{rows, batch_.rows, tally_.on_device()});
      tally_.sum_over_ranks();
      tally_.send({learning_.counts(), nullptr});
    };
  }

  Metrics end_iteration() override {
    const Tally tally = tally_.take();
    return {
        {"rmse", data_->moments.deviation * std::sqrt(ratio(tally.mean(0, 1), tally.mean(1, 1)))}};
  }

  [[nodiscard]] std::function<Snapshot()> keep_model() const override {
    const Shape& shape = averaged_.shapes()[0];
    std::vector<float> parameters = averaged_.parameters();
    for (float& value : std::span(parameters).subspan(shape.offset_of(shape.depth)))
      value = static_cast<float>(value * data_->moments.deviation);
    parameters.back() = static_cast<float>(parameters.back() + data_->moments.mean);
    return [model = network_model(data_->scaling, shape, std::move(parameters))] { return model; };
  }

  [[nodiscard]] std::vector<float> validation_predictions() const override {
    if (validated_) return *validated_;
    if (const auto count = static_cast<int>(predictions_.size()); count > 0)
      averaged_.forward_steps(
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

  [[nodiscard]] Snapshot save() const override {
    Snapshot saved = learning_.save();
    saved.put("averaged", averaged_.parameters());
    return saved;
  }
  void restore(const Snapshot& saved) override {
    learning_.restore(saved);
    averaged_.set_parameters(saved.get<float>("averaged"));
    validated_.reset();
  }

 private:
  [[nodiscard]] const RowSource& source() const { return data_->rows->source(); }

  const Backend& backend_;
  MlpSettings settings_;
  std::uint64_t seed_;
  std::shared_ptr<const MlpData> data_;
  Batch batch_;
  Networks learning_;
  mutable Networks averaged_;  ///< Running it changes only its buffers.
  Buffer<MlpSchedule> schedule_;
  TallyBuffer tally_;
  Buffer<float> predictions_;
  mutable std::optional<std::vector<float>>
      validated_;  ///< The latest iteration's predictions, once they are asked for.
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
