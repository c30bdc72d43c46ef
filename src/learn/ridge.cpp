// Ridge regression on robust z-scores, by its normal equations.
#include <fmt/format.h>
#include "lockstep/cluster/exact_sum.hpp"
#include "lockstep/core/cholesky.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/device/for_each.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/labelled_rows.hpp"
#include "lockstep/model/network_predictor.hpp"
#include "lockstep/nn/gram.hpp"

namespace lockstep {
namespace {

constexpr int kMostRidgeFeatures = 4096;
/// The penalties that validation tries lie between these multiples of the training rows' weight.
constexpr double kLeastPenaltyShare = 1e-6;
constexpr double kMostPenaltyShare = 100;
/// A smaller share of penalty would leave the equations of duplicate features singular.
constexpr double kSingularShare = 1e-11;
/// With no validation to choose one, the penalty is scikit-learn's default.
constexpr double kUsualPenalty = 1;

/// The weighted sums of products of a window's columns: the scaled features, 1, and the label less
/// its mean.
struct Moments {
  std::size_t size = 0;
  std::vector<double> sums;

  [[nodiscard]] double at(std::size_t i, std::size_t j) const {
    return sums[std::min(i, j) * size + std::max(i, j)];
  }
  [[nodiscard]] double weight() const { return at(size - 2, size - 2); }

  /// The mean squared error of the model with these coefficients and, last, this intercept.
  [[nodiscard]] double mean_squared_error(std::vector<double> coefficients) const {
    coefficients.push_back(-1);
    double total = 0;
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j) total += coefficients[i] * coefficients[j] * at(i, j);
    }
    return std::max(ratio(total, weight()), 0.0);
  }

  /// The coefficients and the intercept, which has no penalty.
  [[nodiscard]] std::vector<double> solve(double penalty) const {
    const std::size_t count = size - 1;
    std::vector<double> matrix(count * count);
    std::vector<double> solution(count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = i; j < count; ++j) matrix[i * count + j] = at(i, j);
      if (i + 1 < count) matrix[i * count + i] += std::max(penalty, kSingularShare * weight());
      solution[i] = at(i, count);
    }
    Cholesky(std::move(matrix), count).solve(solution);
    return solution;
  }
};

LOCKSTEP_VECTORISED void quantise(std::span<float> values, float factor) {
  for (float& value : values) value = scale_to_whole(value, factor);
}

/// The normal equations of training and of validation, which all penalties and seeds share.
class RidgeData final : public TrainingData {
 public:
  explicit RidgeData(const LearnerInputs& inputs) {
    if (inputs.data.feature_count() > kMostRidgeFeatures) {
      throw InputError(
          fmt::format("ridge takes at most {} features, and {} has {}; --use-features chooses some",
                      kMostRidgeFeatures, inputs.data.name(), inputs.data.feature_count()));
    }
    const World& world = inputs.backend.world;
    rows = rows_for(inputs, {});
    label_mean = rows->moments(world).mean;
    scaling = rows->scaling(world);
    digest_ = world.sum(rows->digest());
    const RowSource& source = rows->source();
    training = sum_moments(inputs.backend, {0, source.training.size()});
    validation = sum_moments(inputs.backend, {source.training.size(), source.count});
  }

  [[nodiscard]] std::uint64_t digest() const override { return digest_; }

  std::shared_ptr<LabelledRows> rows;
  double label_mean = 0;
  RobustScaling scaling;
  Moments training;
  Moments validation;

 private:
  template <class TargetOf>
  void read_and_add(int threads, Range own, TargetOf target_of, GramSum& gram) const {
    const RowSource& source = rows->source();
    const std::size_t size = source.columns + 2;
    const std::size_t stride = gram.stride();
    std::vector<float> batch;
    for (std::int64_t first = own.begin; first < own.end; first += source.rows_at_once()) {
      const Range some{first, std::min(first + source.rows_at_once(), own.end)};
      batch.resize(some.size() * stride);
      std::ignore = source.each_piece(
          threads, some, RowSource::Pass::kUse,
          [&](int, Range piece, std::span<const float> values) {
            scaling.apply(values, &batch[(piece.begin - first) * stride], stride);
            for (std::int64_t row = piece.begin; row < piece.end; ++row) {
              const std::span columns = std::span(batch).subspan((row - first) * stride, size);
              const auto [label, factor] = target_of(row);
              columns[size - 2] = 1;
              columns[size - 1] = label;
              quantise(columns, factor);
            }
          });
      gram.add(batch);
    }
  }

  template <class TargetOf>
  void add_on_device(Device& device, Range own, TargetOf target_of, GramSum& gram) const {
    std::vector<WholeScores::Target> all;
    for (std::int64_t row = own.begin; row < own.end; ++row) all.push_back(target_of(row));
    const Buffer targets(device, all, "rows");
    const std::int64_t at_once = rows->source().rows_at_once();
    const Buffer<float> batch(device, std::min(at_once, own.size()) * gram.stride(),
                              "normal equations");
    for (std::int64_t first = own.begin; first < own.end; first += at_once) {
      const auto count = static_cast<int>(std::min(at_once, own.end - first) * gram.stride());
      for_each(device, count,
               WholeScores{rows->scored(static_cast<int>(first), gram.stride()),
                           targets.data() + (first - own.begin), batch.data()});
      gram.add_from_device(batch.span().first(count));
    }
  }

  // Each value is rounded to about 20 bits, so that the sums are exact.
  [[nodiscard]] Moments sum_moments(const Backend& backend, Range own) const {
    const TraceRange range("normal equations");
    const RowSource& source = rows->source();
    const std::vector<float>& labels = rows->targets().labels;
    std::array<double, 2>
        largest{};  // Of the weights, and of the labels' distances from their mean.
    for (std::int64_t row = own.begin; row < own.end; ++row)
      largest = {std::max(largest[0], rows->weight(row)),
                 std::max(largest[1], std::abs(labels[row] - label_mean))};
    backend.world.maximum(largest);
    const auto room = static_cast<int>(62 - std::bit_width(backend.world.sum(own.size())));
    // Scores are under 4 in size, and labels are scaled to match.
    const double unit = std::ldexp(4.0, -std::min(room / 2, GramSum::kMostBits));
    const double label_unit = largest[1] / 4;

    const std::size_t size = source.columns + 2;
    GramSum gram(backend, static_cast<int>(size));
    const std::size_t stride = gram.stride();
    const auto target_of = [&](std::int64_t row) {
      return WholeScores::Target{
          static_cast<float>(ratio(labels[row] - label_mean, label_unit)),
          static_cast<float>(std::sqrt(ratio(rows->weight(row), largest[0])) / unit)};
    };
    source.on_device ? add_on_device(*backend.device, own, target_of, gram)
                     : read_and_add(backend.device->threads(), own, target_of, gram);
    const std::vector<std::int64_t> totals = gram.totals();
    Moments moments{size};
    const auto unit_of = [&](std::size_t column) {
      return column + 1 < size ? unit : unit * label_unit;
    };
    for (std::size_t i = 0; i < size * size; ++i)
      moments.sums.push_back(static_cast<double>(totals[i / size * stride + i % size]) *
                             largest[0] * unit_of(i / size) * unit_of(i % size));
    return moments;
  }

  std::uint64_t digest_ = 0;
};

class Ridge final : public Learner {
 public:
  Ridge(const LearnerInputs& inputs, const SharedData& data)
      : data_(std::static_pointer_cast<const RidgeData>(data)),
        given_(inputs.settings.ridge.lambda),
        device_(*inputs.backend.device),
        coefficients_(data_->training.size - 1) {}

  /// One path serves CPU and GPU, since they give the same bits.
  [[nodiscard]] std::string path() const override { return "gram"; }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return data_->rows->source().all_training;
  }
  [[nodiscard]] bool has_converged() const override { return penalty_.has_value(); }

  Metrics end_iteration() override {
    solve();
    return {{"rmse", std::sqrt(data_->training.mean_squared_error(coefficients_))}};
  }

  [[nodiscard]] std::function<Snapshot()> keep_model() const override {
    std::vector<float> parameters(coefficients_.begin(), coefficients_.end());
    parameters.back() = static_cast<float>(coefficients_.back() + data_->label_mean);
    Snapshot model =
        network_model(data_->scaling, {.features = data_->rows->source().columns, .outputs = 1},
                      std::move(parameters));
    if (!given_ && penalty_) add_choice(model, "lambda", fmt::to_string(*penalty_));
    return [model] { return model; };
  }

  [[nodiscard]] std::optional<ValidationScore> validation_loss() const override {
    const double loss = data_->validation.mean_squared_error(coefficients_);
    return ValidationScore{-loss, {{"rmse", std::sqrt(loss)}}};
  }

  [[nodiscard]] std::vector<float> validation_predictions() const override {
    const RowSource& source = data_->rows->source();
    const NetworkPredictor predictor(model());
    const auto count = static_cast<int>(source.count - source.training.size());
    if (std::optional<DeviceRows> rows = source.on_device) {
      rows->table_rows += source.training.size();
      return predictor.margins_on(device_, *rows, count);
    }
    std::vector<float> all(count);
    std::ignore = source.each_piece(
        device_.threads(), {source.training.size(), source.count}, RowSource::Pass::kUse,
        [&](int, Range rows, std::span<const float> values) {
          std::ranges::copy(predictor.margins(values), &all[rows.begin - source.training.size()]);
        });
    return all;
  }

  [[nodiscard]] Snapshot save() const override {
    Snapshot saved;
    saved.put("coefficients", coefficients_);
    saved.put("penalty", std::array{penalty_.value_or(0)});
    return saved;
  }
  void restore(const Snapshot& saved) override {
    coefficients_ = saved.get<double>("coefficients");
    penalty_ = saved.one<double>("penalty");
  }

 private:
  /// The penalties to try, from the largest down: 1 and 3 times the powers of ten.
  [[nodiscard]] std::vector<double> penalties() const {
    if (given_ || data_->validation.weight() == 0) return {given_.value_or(kUsualPenalty)};
    const double weight = data_->training.weight();
    std::vector<double> all;
    for (int power = 60; power > -60; --power) {
      for (const int digit : {3, 1}) {
        const double penalty = parse_real(fmt::format("{}e{}", digit, power)).value_or(0);
        if (penalty >= kLeastPenaltyShare * weight && penalty <= kMostPenaltyShare * weight)
          all.push_back(penalty);
      }
    }
    return all;
  }

  void solve() {
    const std::vector<double> tried = penalties();
    std::vector<std::vector<double>> solutions(tried.size());
    std::vector<double> losses(tried.size());
    parallel_items(device_.threads(), std::ssize(tried), [&](std::int64_t i) {
      solutions[i] = data_->training.solve(tried[i]);
      losses[i] = data_->validation.mean_squared_error(solutions[i]);
    });
    const auto best = std::ranges::min_element(losses) - losses.begin();
    penalty_ = tried.at(best);
    coefficients_ = std::move(solutions[best]);
  }

  std::shared_ptr<const RidgeData> data_;
  std::optional<double> given_;
  Device& device_;
  std::vector<double> coefficients_;  ///< By feature, and last the intercept less the labels' mean.
  std::optional<double> penalty_;     ///< The chosen penalty, set once the model is solved.
};

MemoryNeeds ridge_memory(const LearnSettings& settings, const Workload& work) {
  const std::size_t matrix = sizeof(double) * (work.features + 2) * (work.features + 2);
  return {labelled_rows_memory(settings, work).fold + scaling_memory(work) + 4 * matrix, 2 * matrix,
          matrix};
}

}  // namespace

Algorithm ridge_algorithm() {
  const SettingValues one_step{{"iterations", "1"}};
  return {"ridge",
          Output::kPredictions,
          make_data<RidgeData>,
          make_learner<Ridge>,
          [](const LearnSettings&) { return Demands(); },
          ridge_memory,
          one_step,
          one_step,
          false};
}

}  // namespace lockstep
