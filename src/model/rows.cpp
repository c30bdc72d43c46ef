#include "lockstep/model/rows.hpp"

#include <fmt/format.h>

#include <numeric>

#include "lockstep/core/error.hpp"
#include "lockstep/data/device_features.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// Up to here a float holds every whole number.
constexpr float kCategoryLimit = 1 << 24;

}  // namespace

SharedArray<float> read_features(const Dataset& data, Range rows,
                                 std::span<const int> categorical) {
  SharedArray<float> values = data.features(rows);
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    for (const int column : categorical) {
      const float value = values[row * data.feature_count() + column];
      if (std::isnan(value) || is_whole_below(value, kCategoryLimit)) continue;
      throw InputError(fmt::format(
          "{}: /features row {}, column {} is {}; a category is a whole number from 0 "
          "to {}, or NaN",
          data.name(), rows.begin + row, data.column_of(column), value, kCategoryLimit - 1));
    }
  }
  return values;
}

SharedArray<float> read_column_labels(const Dataset& data, Range rows, Loss loss, int classes) {
  if (!data.has_labels())
    throw InputError(data.name() +
                     ": a forecaster needs /labels, or /ohlcv or /targets to make them from");
  SharedArray<float> labels = data.labels(rows);
  const auto bad = std::ranges::find_if_not(labels, [&](float label) {
    if (std::isnan(label)) return true;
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

std::vector<float> make_targets(const Dataset& data, std::span<const SymbolRows> parts,
                                const MarketSettings& market, const LabelSettings& label,
                                TargetKind kind, int threads) {
  const bool has_classes = kind.loss != Loss::kSquaredError;
  for (const SymbolRows& part : parts) {
    if (label.is_column() && (has_classes || !data.has_labels()))
      read_column_labels(data, part.rows, kind.loss, kind.classes);
  }
  std::vector<float> labels = make_labels(data, parts, market, label, threads);
  if (label.is_column() || !has_classes) return labels;
  for (float& value : labels) {
    if (std::isnan(value)) continue;
    value = (value > 0 ? 1.F : 0.F) + (kind.loss == Loss::kSoftmax && value >= 0 ? 1.F : 0.F);
  }
  return labels;
}

std::vector<std::int32_t> list_rows(std::span<const SymbolRows> parts) {
  std::vector<std::int32_t> rows(count_rows(parts));
  for (auto next = rows.begin(); const SymbolRows& part : parts) {
    std::iota(next, next + part.rows.size(), part.rows.begin);
    next += part.rows.size();
  }
  return rows;
}

LocatedRows::LocatedRows(Device& device, const Dataset& data, const std::vector<std::int32_t>& rows)
    : rows_(device, rows, "rows") {
  std::vector<std::int32_t> columns(data.feature_count());
  for (int i = 0; i < data.feature_count(); ++i) columns[i] = data.column_of(i);
  columns_ = Buffer(device, columns);
  view_ = {data.device_features()->data(), data.all_feature_count(), rows_.data(), columns_.data(),
           data.feature_count()};
}

bool can_predict_on_device(const Dataset& data, const Predictor& model) {
  return data.device_features() != nullptr && model.categorical_columns().empty() &&
         data.rows() * model.outputs() <= kMaxRows;
}

// Several threads may predict from the same features, so each has a stream of its own.
std::vector<float> predict_on_device(const Dataset& data, std::span<const SymbolRows> parts,
                                     const Predictor& model) {
  const std::unique_ptr<Device> stream = data.device_features()->stream().make_stream(1);
  const LocatedRows rows(*stream, data, list_rows(parts));
  return model.predictions_of(
      model.margins_on(*stream, rows.view(), static_cast<int>(count_rows(parts))));
}

std::vector<float> predict_in_pieces(const Predictor& model, std::span<const float> rows,
                                     int threads) {
  const std::int64_t width = model.features();
  std::vector<float> predictions(rows.size() / width * model.outputs());
  parallel_blocks(threads, std::ssize(rows) / width, [&](int, Range own) {
    std::ranges::copy(model.predict(rows.subspan(own.begin * width, own.size() * width)),
                      predictions.begin() + own.begin * model.outputs());
  });
  return predictions;
}

std::vector<float> predict_rows(const Dataset& data, Range rows, const Predictor& model,
                                int threads) {
  const std::vector<int> categorical = model.categorical_columns();
  // A forest lays out its small trees for each call, which a few rows of a wide table do not repay.
  constexpr std::int64_t kRowsThatRepay = 512;
  const auto at_once = std::max<std::int64_t>(rows_in_a_piece(model.features()),
                                              std::min(kRowsThatRepay, rows_in_a_block(data)));
  std::vector<float> predictions(rows.size() * model.outputs());
  parallel_items(threads, divide_up(rows.size(), at_once), [&](std::int64_t i) {
    const Range part{rows.begin + i * at_once, std::min(rows.begin + (i + 1) * at_once, rows.end)};
    std::ranges::copy(model.predict(read_features(data, part, categorical)),
                      &predictions[i * at_once * model.outputs()]);
  });
  return predictions;
}

}  // namespace lockstep
