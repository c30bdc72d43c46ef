// A data set's rows, as a model that gives predictions takes them.
#pragma once

#include <span>
#include <vector>

#include "lockstep/device/buffer.hpp"
#include "lockstep/market/labels.hpp"
#include "lockstep/model/predictor.hpp"
#include "lockstep/trees/row_source.hpp"
#include "lockstep/trees/settings.hpp"

namespace lockstep {

/// Reads features, and refuses any value in a `categorical` column that is no category or NaN.
SharedArray<float> read_features(const Dataset& data, Range rows, std::span<const int> categorical);

/// Reads the data set's /labels, and refuses any that is outside the loss's range and not NaN.
SharedArray<float> read_column_labels(const Dataset& data, Range rows, Loss loss, int classes);

/// What a loss asks of labels.
struct TargetKind {
  Loss loss = Loss::kSquaredError;
  int classes = kMaxClasses;
};

/// `make_labels`, as the loss takes them. Of labels that Lockstep makes, the logistic loss learns
/// whether they are above 0, and softmax whether they are below, at or above it.
std::vector<float> make_targets(const Dataset& data, std::span<const SymbolRows> parts,
                                const MarketSettings& market, const LabelSettings& label,
                                TargetKind kind, int threads);

/// The numbers of the parts' rows, part after part.
std::vector<std::int32_t> list_rows(std::span<const SymbolRows> parts);

/// Some rows of a data set whose features lie on a device.
class LocatedRows {
 public:
  LocatedRows(Device& device, const Dataset& data, const std::vector<std::int32_t>& rows);

  [[nodiscard]] const DeviceRows& view() const { return view_; }

 private:
  Buffer<std::int32_t> rows_;
  Buffer<std::int32_t> columns_;
  DeviceRows view_;
};

/// Whether the data set's features lie on a device, and the model can take them there.
bool can_predict_on_device(const Dataset& data, const Predictor& model);
/// The predictions for the parts' rows, by [row][output].
std::vector<float> predict_on_device(const Dataset& data, std::span<const SymbolRows> parts,
                                     const Predictor& model);

/// The predictions for any number of one symbol's rows, by [row][output].
std::vector<float> predict_rows(const Dataset& data, Range rows, const Predictor& model,
                                int threads);

/// The predictions for rows that have been read already, which the threads share out.
std::vector<float> predict_in_pieces(const Predictor& model, std::span<const float> rows,
                                     int threads);

/// Whether a label or a feature is a whole number from 0 up to, but not including, `limit`.
inline bool is_whole_below(float value, float limit) {
  return value >= 0 && value < limit && value == std::floor(value);
}

}  // namespace lockstep
