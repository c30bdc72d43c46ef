#include "lockstep/learn/tree_rows.hpp"

#include <fmt/format.h>

#include <atomic>

#include "lockstep/core/hash.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/market/labels.hpp"
#include "lockstep/market/tape.hpp"

namespace lockstep {
namespace {

/// Up to here a float holds every whole number.
constexpr float kCategoryLimit = 1 << 24;
constexpr std::int64_t kLabelsAtOnce = 1 << 15;

bool is_whole_below(float value, float limit) {
  return value >= 0 && value < limit && value == std::floor(value);
}

Loss loss_named(const std::string& objective) {
  if (objective.ends_with("logistic")) return Loss::kLogistic;
  return objective.find("soft") != std::string::npos ? Loss::kSoftmax : Loss::kSquaredError;
}

std::vector<int> categorical_columns(const Dataset& data, const std::string& list) {
  const std::vector<std::string>& names = data.feature_names();
  std::vector<int> columns;
  for (const std::string& word : split_list(list)) {
    const auto named = std::ranges::find(names, word);
    const std::int64_t column =
        named != names.end() ? named - names.begin() : parse_integer(word).value_or(-1);
    if (column < 0 || column >= data.feature_count()) {
      throw InputError(
          fmt::format("--categorical: {} is neither a feature's name nor a column from 0 to {}",
                      quote(word), data.feature_count() - 1));
    }
    columns.push_back(static_cast<int>(column));
  }
  return columns;
}

/// Logistic trees learn whether the price goes up, and softmax whether down, neither or up.
SharedArray<float> market_labels(const LearnerInputs& inputs, const SymbolRows& part, int reach,
                                 Loss loss) {
  const auto moves = read_moves(
      inputs.data, {part.symbol, {part.rows.begin, part.rows.end + reach}}, inputs.market);
  const auto label = inputs.settings.boosting.label == "barrier" ? barrier_outcome : forward_return;
  std::vector<float> labels(part.rows.size());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    double value = label(std::span(moves).subspan(row, reach));
    if (loss == Loss::kLogistic) value = value > 0 ? 1 : 0;
    if (loss == Loss::kSoftmax) value = (value > 0 ? 1 : 0) + (value >= 0 ? 1 : 0);
    labels[row] = static_cast<float>(value);
  }
  return labels;
}

}  // namespace

int label_reach(const BoostingSettings& settings, const MarketSettings& market) {
  if (settings.label == "column") return 0;
  return settings.label == "barrier" ? market.holding_limit : settings.horizon;
}

SharedArray<float> read_tree_features(const Dataset& data, Range rows,
                                      std::span<const int> categorical) {
  SharedArray<float> values = data.features(rows);
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    for (const int column : categorical) {
      const float value = values[row * data.feature_count() + column];
      if (std::isnan(value) || is_whole_below(value, kCategoryLimit)) continue;
      throw InputError(
          fmt::format("{}: /features row {}, column {} is {}; a category is a whole number from 0 "
                      "to {}, or NaN",
                      data.name(), rows.begin + row, column, value, kCategoryLimit - 1));
    }
  }
  return values;
}

SharedArray<float> read_tree_labels(const Dataset& data, Range rows, Loss loss, int classes) {
  if (!data.has_labels())
    throw InputError(data.name() + ": trees need /labels, or /ohlcv or /targets to make them from");
  SharedArray<float> labels = data.labels(rows);
  const auto bad = std::ranges::find_if_not(labels, [&](float label) {
    if (loss == Loss::kLogistic) return label >= 0 && label <= 1;
    return loss == Loss::kSquaredError || is_whole_below(label, static_cast<float>(classes));
  });
  if (bad == labels.end()) return labels;
  throw InputError(fmt::format(
      "{}: /labels row {} is {}; {}", data.name(), rows.begin + (bad - labels.begin()), *bad,
      loss == Loss::kLogistic
          ? "logistic labels lie from 0 to 1"
          : fmt::format("softmax labels are whole numbers below --num-class, here {}", classes)));
}

TreeRows::TreeRows(const LearnerInputs& inputs)
    : data_(inputs.data),
      threads_(inputs.backend.device->threads()),
      categorical_(categorical_columns(data_, inputs.settings.boosting.categorical)) {
  const Stopwatch reading;
  const World& world = inputs.backend.world;
  const int reach = label_reach(inputs.settings.boosting, inputs.market);
  for (const Window* window : {&inputs.training, &inputs.validation}) {
    const std::vector<SymbolRows> all = window->parts(reach);
    if (all.empty() && window->bars() > 0) {
      throw InputError(
          fmt::format("{}: too few bars: a label reaches {} bars ahead, and a window has {}",
                      data_.name(), reach, window->bars()));
    }
    const Range own = shard(count_rows(all), world.size(), world.rank());
    std::ranges::copy(rows_at(all, own), std::back_inserter(parts_));
    if (window == &inputs.training) source_ = {.training = own, .all_training = count_rows(all)};
  }
  source_.columns = data_.feature_count();
  source_.count = static_cast<int>(count_rows(parts_));
  source_.read = [this](Range rows) { return read(rows); };
  read_targets(inputs, reach);
  reading_seconds_ = reading.seconds();
}

void TreeRows::read_targets(const LearnerInputs& inputs, int reach) {
  const BoostingSettings& settings = inputs.settings.boosting;
  targets_ = {.loss = loss_named(settings.objective), .is_weighted = data_.has_weights()};
  targets_.labels.resize(source_.count);
  targets_.weights.resize(targets_.is_weighted ? source_.count : 0);
  const std::vector<RowBlock> blocks = cut_into_blocks(parts_, kLabelsAtOnce);
  parallel_items(threads_, std::ssize(blocks), [&](std::int64_t i) {
    const RowBlock& block = blocks[i];
    std::ranges::copy(
        reach > 0 ? market_labels(inputs, block, reach, targets_.loss)
                  : read_tree_labels(data_, block.rows, targets_.loss,
                                     settings.num_class > 0 ? settings.num_class : kMaxClasses),
        &targets_.labels[block.position]);
    if (targets_.is_weighted)
      std::ranges::copy(data_.weights(block.rows), &targets_.weights[block.position]);
  });
  if (targets_.loss != Loss::kSoftmax) return;
  std::vector<double> highest{std::max(settings.num_class - 1.0, 1.0)};
  for (const double label : targets_.labels) highest[0] = std::max(highest[0], label);
  inputs.backend.world.maximum(highest);
  targets_.outputs = reach > 0 ? 3 : static_cast<int>(highest[0]) + 1;
}

SharedArray<float> TreeRows::read(Range rows) {
  const Stopwatch reading;
  const bool is_new = rows.begin == digested_;
  const auto fill = [&](std::span<float> all) {
    parallel_blocks(threads_, rows.size(), [&](int, Range own) {
      for (const SymbolRows& part :
           rows_at(parts_, {rows.begin + own.begin, rows.begin + own.end})) {
        const SharedArray<float> values = read_tree_features(data_, part.rows, categorical_);
        if (is_new) std::atomic_ref(digest_) += digest_of(part, rows.begin + own.begin, values);
        std::ranges::copy(values, &all[own.begin * source_.columns]);
        own.begin += part.rows.size();
      }
    });
  };
  SharedArray<float> all = SharedArray<float>::make(rows.size() * source_.columns, fill);
  if (is_new) digested_ = rows.end;
  reading_seconds_ += reading.seconds();
  return all;
}

/// `place` is that of the part's first row, among this rank's.
std::uint64_t TreeRows::digest_of(const SymbolRows& part, std::int64_t place,
                                  std::span<const float> values) const {
  std::uint64_t sum = 0;
  for (std::int64_t row = 0; row < part.rows.size(); ++row) {
    const std::array target{targets_.labels[place + row],
                            targets_.is_weighted ? targets_.weights[place + row] : 1};
    sum += hash_bytes(std::as_bytes(values.subspan(row * source_.columns, source_.columns)),
                      hash_bytes(std::as_bytes(std::span(target)), part.rows.begin + row));
  }
  return sum;
}

}  // namespace lockstep
