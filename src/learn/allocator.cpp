// A network that learns a whole book, through its account. docs/allocator.md has the method.
#include <fmt/format.h>
#include "lockstep/core/error.hpp"
#include "lockstep/device/for_each_crew.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/allocator_tasks.hpp"
#include "lockstep/learn/averaged_network.hpp"
#include "lockstep/learn/book_layout.hpp"
#include "lockstep/learn/labelled_rows.hpp"
#include "lockstep/learn/tally_buffer.hpp"
#include "lockstep/model/network_predictor.hpp"

namespace lockstep {
namespace {

/// The first bar only opens the book, and a deviation needs two more.
constexpr int kShortestEpisode = 3;

/// A rank's times of the training window, on the device. Each lane owns a range of the times at
/// which episodes begin.
class AllocatorData final : public TrainingData {
 public:
  explicit AllocatorData(const LearnerInputs& inputs) {
    const World& world = inputs.backend.world;
    Device& device = *inputs.backend.device;
    const AllocatorSettings& settings = inputs.settings.allocator;
    if (inputs.market.episode_length < kShortestEpisode)
      throw InputError(
          fmt::format("an allocator's --episode-length must be at least {}", kShortestEpisode));
    LabelledRows rows(inputs, {.lanes = settings.lanes});
    scaling = rows.scaling(world);
    digest_ =
        world.sum(rows.digest()) +
        MarketData(inputs.data, inputs.training, inputs.market).digest(world, device.threads());
    const BookLayout layout(inputs.data, inputs.training, inputs.market, device.threads());
    length =
        static_cast<int>(std::min<std::int64_t>(inputs.market.episode_length, layout.times() / 2));
    const std::int64_t starts = layout.times() - length + 1;
    if (length < kShortestEpisode || starts < settings.lanes)
      throw InputError(
          fmt::format("{}: too few bars: a training window has {} times with a risk model, for "
                      "episodes of at least 3 bars in --lanes {}",
                      inputs.data.name(), layout.times(), settings.lanes));
    lanes = shard(settings.lanes, world.size(), world.rank());
    const Range times{shard(starts, settings.lanes, lanes.begin).begin,
                      shard(starts, settings.lanes, lanes.end - 1).end + length - 1};
    std::vector<std::int32_t> ends{0};
    for (std::int64_t lane = lanes.begin; lane < lanes.end; ++lane)
      ends.push_back(
          static_cast<std::int32_t>(shard(starts, settings.lanes, lane).end - times.begin));
    lane_starts = Buffer(device, ends);
    upload_panel(device, layout.lay_out(times));
    upload_features(device, inputs.data, layout, times);
    bars_per_year = inputs.training.bars_per_year;
  }

  [[nodiscard]] std::uint64_t digest() const override { return digest_; }

  RobustScaling scaling;
  int length = 0;  ///< The times in an episode.
  double bars_per_year = 0;
  Range lanes;  ///< This rank's lanes.
  Buffer<std::int32_t> lane_starts;
  BookPanel panel;
  FeatureTable features;  ///< A row of features for each cell.

 private:
  void upload_panel(Device& device, const BookLayout::Part& part) {
    panel = part.shape;
    panel.cells = (cells_ = Buffer(device, in_pieces(part.cells, panel.columns), "bars")).data();
    panel.directions = (directions_ = Buffer(device, part.directions, "bars")).data();
    panel.comparison = (comparison_ = Buffer(device, part.comparison)).data();
  }

  /// Uploads the features a stretch of times at once, which bounds the host's memory.
  void upload_features(Device& device, const Dataset& data, const BookLayout& layout, Range times) {
    constexpr std::int64_t kValuesAtOnce = 1 << 25;
    const std::int64_t width = data.feature_count();
    features = FeatureTable(device, {0, times.size() * panel.columns}, data.feature_count(),
                            Residence::kDevice);
    const std::int64_t stretch = std::max<std::int64_t>(kValuesAtOnce / (width * panel.columns), 1);
    for (std::int64_t first = times.begin; first < times.end; first += stretch) {
      const Range own{first, std::min(first + stretch, times.end)};
      std::vector<float> scores(own.size() * panel.columns * width);
      layout.each_run_of_rows(own, [&](std::int64_t row, std::span<const std::int64_t> cells) {
        const SharedArray<float> values = read_features(data, {row, row + std::ssize(cells)}, {});
        for (std::size_t i = 0; i < cells.size(); ++i)
          scaling.apply(values.subspan(i * width, width), &scores[cells[i] * width], width);
      });
      features.write((first - times.begin) * panel.columns, scores);
    }
  }

  Buffer<CellPiece> cells_;
  Buffer<float> directions_;
  Buffer<float> comparison_;
  std::uint64_t digest_ = 0;
};

Batch allocator_batch(const AllocatorSettings& settings, const AllocatorData& data) {
  if (settings.episodes % settings.lanes != 0)
    throw InputError(fmt::format("--episodes {} must be a multiple of --lanes {}",
                                 settings.episodes, settings.lanes));
  const std::int64_t rows = std::int64_t{data.length} * data.panel.columns;
  if (rows * settings.episodes > kMaxBatchRows)
    throw InputError(
        fmt::format("--episodes {} of {} bars and {} symbols are past the limit of {} rows in an "
                    "update; lower that and --lanes, or --episode-length",
                    settings.episodes, data.length, data.panel.columns, kMaxBatchRows));
  return {static_cast<int>(data.lanes.size()),
          static_cast<int>(rows) * (settings.episodes / settings.lanes)};
}

/// The model is a moving average of the network that learns, with the latest trading rule.
class Allocator final : public Learner {
 public:
  Allocator(const LearnerInputs& inputs, const SharedData& data)
      : backend_(inputs.backend),
        device_(*backend_.device),
        settings_(inputs.settings.allocator),
        seed_(inputs.settings.seed),
        data_(std::static_pointer_cast<const AllocatorData>(data)),
        batch_(allocator_batch(settings_, *data_)),
        episodes_(batch_.lanes * settings_.episodes / settings_.lanes),
        network_(backend_, data_->features, batch_, settings_.network,
                 inputs.settings.network.kernels, seed_),
        tally_(backend_, 1),
        first_times_(device_, std::int64_t{episodes_} * settings_.updates, "episodes"),
        cells_(device_, 4 * rows() + std::int64_t{episodes_} * data_->panel.columns, "episodes"),
        steps_(device_, std::int64_t{episodes_} * data_->length, "episodes"),
        sums_(device_, EpisodeBatch::kMoments + kRuleParameters + 1),
        rule_(device_, first_rule()),
        rule_counts_(device_, 1) {}

  [[nodiscard]] std::string path() const override { return network_.learning.path(); }
  [[nodiscard]] std::string remark() const override {
    return fmt::format("episodes of {} bars", data_->length);
  }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return std::int64_t{batch_.rows} * settings_.lanes * settings_.updates;
  }
  [[nodiscard]] int members_that_fill() const override {
    // Playing takes few multiprocessors for long, however many rows there are.
    return std::max(network_.learning.members_that_fill(batch_), 3);
  }

  void begin_iteration(int iteration, double /*progress*/) override {
    network_.begin_iteration(iteration, settings_.averaging);
  }

  [[nodiscard]] Device::Work recordable_work() override {
    return [this] {
      for_each(device_, static_cast<int>(first_times_.size()),
               DrawEpisodes{network_.schedule(), data_->lane_starts.data(), first_times_.data(),
                            seed_, data_->lanes, settings_.episodes / settings_.lanes});
      for (int update = 0; update < settings_.updates; ++update) learn(batch_of(update));
      network_.update_average();
      tally_.send({network_.learning.counts(), rule_counts_.span()});
    };
  }

  Metrics end_iteration() override {
    const double sharpe =
        tally_.take().mean(0, settings_.updates) * std::sqrt(data_->bars_per_year);
    const auto [rate, band, hedge] = rule_of<double>(rule_.download().data());
    return {{"sharpe", sharpe}, {"rate", rate}, {"band", band}, {"hedge", hedge}};
  }

  [[nodiscard]] std::function<Snapshot()> keep_model() const override {
    Snapshot model =
        network_model(data_->scaling, network_.average.shapes()[0], network_.average.parameters());
    const auto [rate, band, hedge] = rule_of<double>(rule_.download().data());
    model.put("allocation", std::array{Allocation{rate, band, hedge}});
    return [model = std::move(model)] { return model; };
  }

  [[nodiscard]] Snapshot save() const override {
    Snapshot saved = network_.save();
    saved.put("trading_rule", rule_.download());
    saved.put("trading_rule_counts", rule_counts_.download());
    return saved;
  }
  void restore(const Snapshot& saved) override {
    network_.restore(saved);
    rule_.upload(saved.get<float>("trading_rule"));
    rule_counts_.upload(saved.get<OptimiserCounts>("trading_rule_counts"));
  }

 private:
  /// The parameters of a rate of 0.27, a band of 0.5 and half a hedge, and then Adam's two moments
  /// of each.
  static std::vector<float> first_rule() { return {-1, -0.7F, 0, 0, 0, 0, 0, 0, 0}; }

  [[nodiscard]] std::int64_t rows() const { return std::int64_t{batch_.lanes} * batch_.rows; }

  [[nodiscard]] EpisodeBatch batch_of(int update) const {
    const auto part = [&](int index) { return cells_.data() + index * rows(); };
    return {{data_->panel,
             {},
             0,
             data_->length,
             part(0),
             part(1),
             part(2),
             part(3),
             part(4),
             steps_.data()},
            first_times_.data() + std::int64_t{update} * episodes_,
            rule_.data(),
            sums_.data(),
            sums_.data() + EpisodeBatch::kMoments,
            settings_.episodes / settings_.lanes,
            settings_.episodes * (data_->length - 1)};
  }

  void learn(const EpisodeBatch& batch) {
    const int steps = episodes_ * data_->length;
    network_.learning.forward_steps(0, static_cast<int>(rows()), 1, ScoreCells{{}, batch});
    for_each_crew(device_, steps, FindBets{batch});
    for_each_crew(device_, episodes_, PlayEpisodes{batch});
    backend_.sum(sums_.span().first(EpisodeBatch::kMoments));
    for_each_crew(device_, episodes_, PlayBackwards{batch});
    for_each_crew(device_, steps, FindBetsBackwards{batch});
    backend_.sum(sums_.span().subspan(EpisodeBatch::kMoments));
    const AdamW adam{.count = kRuleParameters,
                     .parameters = rule_.data(),
                     .means = rule_.data() + kRuleParameters,
                     .variances = rule_.data() + kRuleParameters + kRuleParameters,
                     .sums = batch.rule_sums,
                     .counts = rule_counts_.data(),
                     .batch_rows = static_cast<float>(batch.all_returns)};
    for_each(device_, 1,
             StepRule{batch, adam, static_cast<float>(settings_.rule_learning_rate),
                      tally_.on_device()});
    network_.learning.gradient(batch_, GivenSlopes{batch});
    network_.learning.optimiser_step(batch.all_returns, &network_.schedule()->learning_rate);
  }

  const Backend& backend_;
  Device& device_;
  AllocatorSettings settings_;
  std::uint64_t seed_;
  std::shared_ptr<const AllocatorData> data_;
  Batch batch_;
  int episodes_;  ///< This rank's episodes in an update.
  AveragedNetwork network_;
  TallyBuffer tally_;
  Buffer<std::int32_t> first_times_;
  Buffer<float> cells_;  ///< The episodes' arrays, end to end.
  Buffer<BookEpisode<float>::Step> steps_;
  Buffer<std::int64_t> sums_;
  Buffer<float> rule_;
  Buffer<OptimiserCounts> rule_counts_;
};

Demands allocator_demands(const LearnSettings& settings) {
  const AllocatorSettings& own = settings.allocator;
  return {.lanes = own.lanes,
          .shares_launches = true,
          .data = fmt::to_string(own.lanes),
          .shape = fmt::format("{} {} {} {} {}", own.lanes, own.episodes, own.updates,
                               own.network.hidden, own.network.depth)};
}

// A cell has the directions of the default risk model, and is on the host twice while it is made.
MemoryNeeds allocator_memory(const LearnSettings& settings, const Workload& work) {
  const std::size_t cell =
      sizeof(BookCell) + sizeof(float) * (PortfolioSettings().risk_factors + 1);
  const std::size_t rows = work.training / work.ranks;
  return {labelled_rows_memory(settings, work).fold + scaling_memory(work) +
              rows * (cell + sizeof(BookCell) + work.row_bytes()) + 16 * work.training,
          24 * work.validation, rows * (work.row_bytes() + cell)};
}

}  // namespace

Algorithm allocator_algorithm() {
  return {.name = "allocator",
          .output = Output::kPredictions,
          .prepare = make_data<AllocatorData>,
          .make = make_learner<Allocator>,
          .demands = allocator_demands,
          .memory = allocator_memory,
          .on_bars = {{"portfolio", "learnt"},
                      {"iterations", "40"},
                      {"episode-length", "32"},
                      {"min-trade", "0"},
                      {"early-stopping-rounds", "8"},
                      {"early-stopping-window", "3"}},
          .learns_book = true};
}

}  // namespace lockstep
