#include "lockstep/learn/labelled_rows.hpp"

#include <fmt/format.h>

#include "lockstep/cluster/exact_sum.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/core/random.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/device/for_each.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/market/labels.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kLabelsAtOnce = 1 << 15;

std::vector<int> categorical_columns(const Dataset& data, const std::string& list) {
  const std::vector<std::string>& names = data.all_feature_names();
  std::vector<int> columns;
  for (const std::string& word : split_list(list)) {
    const auto named = std::ranges::find(names, word);
    const std::int64_t column =
        named != names.end() ? named - names.begin() : parse_integer(word).value_or(-1);
    if (column < 0 || column >= data.all_feature_count()) {
      throw InputError(
          fmt::format("--categorical: {} is neither a feature's name nor a column from 0 to {}",
                      quote(word), data.all_feature_count() - 1));
    }
    for (int feature = 0; feature < data.feature_count(); ++feature) {
      if (data.column_of(feature) == column) columns.push_back(feature);
    }
  }
  return columns;
}

/// Features are scaled by one training row in each so many, which leaves at most 65,536 of them.
std::int64_t scaling_stride(std::int64_t rows, int columns) {
  return std::max<std::int64_t>(
      divide_up<std::int64_t>(rows, std::clamp((1 << 24) / columns, 1 << 10, 1 << 16)), 1);
}

/// A rank's share of so many rows.
Range share_of_rows(const World& world, std::int64_t count, int lanes) {
  if (lanes == 0) return shard(count, world.size(), world.rank());
  const Range own = shard(lanes, world.size(), world.rank());
  return {shard(count, lanes, own.begin).begin, shard(count, lanes, own.end - 1).end};
}

bool is_missing(float label) { return std::isnan(label); }

}  // namespace

// Labels, weights and row numbers. Ranks and excess returns also take a timeline.
MemoryNeeds labelled_rows_memory(const LearnSettings& settings, const Workload& work) {
  const std::size_t rows = work.training + work.validation;
  const RowSource source{.columns = work.features};
  const std::size_t in_hand = std::min<std::size_t>(source.rows_at_once(), rows / work.ranks);
  return {rows * 8 / work.ranks + 2 * work.row_bytes() * in_hand +
          (settings.label.is_relative() ? 28 * work.training : 0)};
}

LabelledRows::LabelledRows(const LearnerInputs& inputs, const RowRequest& request)
    : data_(inputs.data),
      device_(*inputs.backend.device),
      threads_(device_.threads()),
      request_(request),
      categorical_(categorical_columns(data_, request.categorical)) {
  const Stopwatch reading;
  if (const int ranks = inputs.backend.world.size(); request.lanes > 0 && ranks > request.lanes)
    throw InputError(
        fmt::format("more ranks than lanes: {} ranks, and --lanes is {}", ranks, request.lanes));
  const LabelSettings& label = inputs.settings.label;
  if (label.is_relative() && (!data_.has_time() || data_.symbols().size() < 2)) {
    throw InputError(fmt::format(
        "{}: --label {} compares the symbols of each time, so it needs several, and /time",
        data_.name(), label.kind));
  }
  targets_ = {.loss = request.loss, .is_weighted = data_.has_weights()};
  const int reach = label_reach(label, inputs.market);
  for (const Window* window : {&inputs.training, &inputs.validation}) {
    const std::vector<SymbolRows> all = rows_to_label(data_, *window, inputs.market, label);
    if (all.empty() && window->bars() > 0) {
      throw InputError(
          fmt::format("{}: too few bars: a label reaches {} bars ahead, and a window has {}",
                      data_.name(), reach, window->bars()));
    }
    std::int64_t count = 0;
    const Range own =
        add_window(inputs, all, count, window == &inputs.training ? request.lanes : 0);
    if (count == 0 && !all.empty()) {
      throw InputError(
          fmt::format("{}: no row of a {} window {}", data_.name(),
                      window == &inputs.training ? "training" : "validation",
                      data_.has_universe() ? "is in the universe and has a label" : "has a label"));
    }
    if (window == &inputs.training) source_ = {.training = own, .all_training = count};
  }
  source_.columns = data_.feature_count();
  source_.count = static_cast<int>(targets_.labels.size());
  source_.read = [this](Range rows, RowSource::Pass pass) { return read(rows, pass); };
  if (data_.device_features() != nullptr && categorical_.empty()) locate_on_device();
  if (targets_.loss == Loss::kSoftmax) count_outputs(inputs);
  reading_seconds_ = reading.seconds();
}

/// Adds this rank's share of the rows that are kept, and returns it. `count` is their number.
Range LabelledRows::add_window(const LearnerInputs& inputs, std::span<const SymbolRows> all,
                               std::int64_t& count, int lanes) {
  const World& world = inputs.backend.world;
  count = count_rows(all);
  Range own = share_of_rows(world, count, lanes);
  Range span = own;
  const bool is_relative = inputs.settings.label.is_relative();
  const auto read_labels = [&](std::span<const SymbolRows> parts) {
    return make_targets(data_, parts, inputs.market, inputs.settings.label,
                        {request_.loss, request_.classes > 0 ? request_.classes : kMaxClasses},
                        threads_);
  };
  std::vector<float> labels;
  if (!is_relative) labels = read_labels(rows_at(all, own));
  const std::int64_t before = count_rows(parts_);
  std::vector<std::int32_t> kept;  // Positions in the window, where some rows are left out.
  // The ranks then share out the rows that are left, so each must know which those are.
  if (is_relative || world.sum(std::ranges::any_of(labels, is_missing) ? 1 : 0) > 0) {
    if (is_relative || world.size() > 1) labels = read_labels(all);
    for (std::int32_t i = 0; i < std::ssize(labels); ++i) {
      if (!is_missing(labels[i])) kept.push_back(i);
    }
    std::erase_if(labels, is_missing);
    own = share_of_rows(world, count = std::ssize(kept), lanes);
    labels = std::vector(labels.begin() + own.begin, labels.begin() + own.end);
    kept = std::vector(kept.begin() + own.begin, kept.begin() + own.end);
    span = kept.empty() ? Range() : Range{kept.front(), kept.back() + 1};
  }
  const std::vector<SymbolRows> parts = rows_at(all, span);
  std::vector<float> weights;
  for (const SymbolRows& part : parts)
    std::ranges::copy(data_.weights(part.rows), std::back_inserter(weights));
  const bool has_holes = !kept_.empty() || span.size() > own.size();
  while (has_holes && kept_.size() < targets_.labels.size())
    kept_.push_back(static_cast<std::int32_t>(kept_.size()));
  for (std::int64_t i = 0; i < own.size() && (has_holes || targets_.is_weighted); ++i) {
    const std::int64_t position = kept.empty() ? i : kept[i] - span.begin;
    if (has_holes) kept_.push_back(static_cast<std::int32_t>(before + position));
    if (targets_.is_weighted) targets_.weights.push_back(weights[position]);
  }
  targets_.labels.insert(targets_.labels.end(), labels.begin(), labels.end());
  parts_.insert(parts_.end(), parts.begin(), parts.end());
  return own;
}

void LabelledRows::locate_on_device() {
  std::vector<std::int32_t> rows = list_rows(parts_);
  for (int row = 0; row < source_.count; ++row) rows[row] = rows[position_of(row)];
  rows.resize(source_.count);
  source_.on_device = located_.emplace(device_, data_, rows).view();
}

ScoredRows LabelledRows::scored(int first, int stride) const {
  return {source_.on_device.value_or(DeviceRows()), medians_.data(), scales_.data(), first, stride};
}

void LabelledRows::count_outputs(const LearnerInputs& inputs) {
  const LabelSettings& label = inputs.settings.label;
  const World& world = inputs.backend.world;
  std::vector<double> highest{!label.is_column() ? 2 : std::max(request_.classes - 1.0, 1.0)};
  // Over the whole data set, since a class may first come in a test.
  const Range own = shard(label.is_column() && request_.classes == 0 ? data_.rows() : 0,
                          world.size(), world.rank());
  for (std::int64_t first = own.begin; first < own.end; first += kLabelsAtOnce) {
    for (const float value : data_.labels({first, std::min(first + kLabelsAtOnce, own.end)})) {
      if (is_whole_below(value, kMaxClasses)) highest[0] = std::max<double>(highest[0], value);
    }
  }
  world.maximum(highest);
  targets_.outputs = static_cast<int>(highest[0]) + 1;
}

SharedArray<float> LabelledRows::read(Range rows, RowSource::Pass pass) {
  const std::size_t columns = source_.columns;
  SharedArray<float> whole;  // Where the rows lie together in the file.
  std::vector<float> gathered;
  std::uint64_t digest = 0;
  const bool hashes =
      pass == RowSource::Pass::kSurvey && surveyed_.fetch_add(rows.size()) < source_.count;
  for (std::int64_t row = rows.begin; row < rows.end;) {
    // Where many rows are left out, no read is longer than all that are wanted.
    std::int64_t position = position_of(row);
    const std::int64_t end = std::min(position_of(rows.end - 1) + 1,
                                      position + std::max<std::int64_t>(rows.size(), kRowUnit));
    for (const SymbolRows& part : rows_at(parts_, {position, end})) {
      const SharedArray<float> values = read_features(data_, part.rows, categorical_);
      const bool is_whole = row == rows.begin && part.rows.size() == rows.size() &&
                            position_of(rows.end - 1) + 1 == position + rows.size();
      if (is_whole) whole = values;
      for (; row < rows.end && position_of(row) < position + part.rows.size(); ++row) {
        const std::int64_t offset = position_of(row) - position;
        const std::span own = values.subspan(offset * columns, columns);
        if (!is_whole) gathered.insert(gathered.end(), own.begin(), own.end());
        if (hashes) digest += digest_of(row, part.rows.begin + offset, own);
      }
      position += part.rows.size();
    }
  }
  digest_ += digest;
  return whole.empty() ? std::move(gathered) : whole;
}

std::uint64_t LabelledRows::digest_of(std::int64_t row, std::int64_t row_in_file,
                                      std::span<const float> values) const {
  const std::array target{targets_.labels[row], targets_.is_weighted ? targets_.weights[row] : 1};
  return hash_bytes(std::as_bytes(values),
                    hash_bytes(std::as_bytes(std::span(target)), row_in_file));
}

LabelMoments LabelledRows::moments(const World& world) const {
  const auto sums_about = [&](double centre) {
    const auto terms = [&](std::size_t row) {
      const double gap = targets_.labels[row] - centre;
      const double own = weight(row);
      return [all = std::array{own, own * gap, own * gap * gap}](std::size_t i) { return all[i]; };
    };
    return exact_sums(world, source_.training.size(), FewColumns<3>(), terms, threads_);
  };
  const std::vector<double> sums = sums_about(0);
  if (sums[0] == 0) throw InputError("/weights: all the training rows have a weight of 0");
  const double mean = sums[1] / sums[0];
  const double deviation = std::sqrt(sums_about(mean)[2] / sums[0]);
  return {mean, deviation > 0 ? deviation : 1, sums[0]};
}

double LabelledRows::validation_error(const World& world,
                                      std::span<const float> predictions) const {
  const auto terms = [&](std::size_t i) {
    const std::size_t row = source_.training.size() + i;
    const double error = double{predictions[i]} - targets_.labels[row];
    return [weight = weight(row), error](std::size_t column) {
      return column == 0 ? weight * error * error : weight;
    };
  };
  const std::vector<double> sums = exact_sums(world, predictions.size(), FewColumns<2>(), terms);
  return ratio(sums[0], sums[1]);
}

const RobustScaling& LabelledRows::scaling(const World& world) {
  const TraceRange range("fit scaling");
  if (scaling_) return *scaling_;
  const std::int64_t columns = source_.columns;
  const std::int64_t stride = scaling_stride(source_.all_training, source_.columns);
  // Which row of each stride is taken is random, so that the sample follows no period of the bars.
  std::vector<int> taken;
  for (std::int64_t i = source_.training.begin / stride; i * stride < source_.training.end; ++i) {
    const std::int64_t row =
        i * stride + uniform_below(random_words(0, Purpose::kCutSample, i, 0)[0], stride);
    if (source_.training.contains(row))
      taken.push_back(static_cast<int>(row - source_.training.begin));
  }
  if (source_.on_device) {
    const SortedSample sorted(device_, *source_.on_device, taken);
    const Buffer<ColumnScale> found(device_, columns);
    for_each(device_, source_.columns, FindScales{sorted.columns(), found.data()});
    const RobustScaling& fitted = scaling_.emplace(RobustScaling::of(found.download()));
    medians_ = Buffer(device_, fitted.median);
    scales_ = Buffer(device_, fitted.scale);
    return fitted;
  }
  std::vector<float> sample(taken.size() * columns);
  const auto take = [&](int, Range rows, std::span<const float> values) {
    for (auto row = std::ranges::lower_bound(taken, rows.begin);
         row != taken.end() && *row < rows.end; ++row)
      std::copy_n(&values[(*row - rows.begin) * columns], columns,
                  &sample[(row - taken.begin()) * columns]);
  };
  reading_seconds_ +=
      source_.each_piece(threads_, {0, source_.count}, RowSource::Pass::kSurvey, take);
  sample = world.gather(std::move(sample));
  RobustScaling& fitted = scaling_.emplace(RobustScaling::fit(sample, source_.columns, threads_));
  world.broadcast(fitted.median);
  world.broadcast(fitted.scale);
  return fitted;
}

std::shared_ptr<LabelledRows> rows_for(const LearnerInputs& inputs, const RowRequest& request) {
  return inputs.rows ? inputs.rows : std::make_shared<LabelledRows>(inputs, request);
}

std::size_t scaling_memory(const Workload& work) {
  const auto rows = static_cast<std::int64_t>(work.training);
  return 2 * work.row_bytes() * (rows / scaling_stride(rows, work.features));
}

}  // namespace lockstep
