#pragma once

#include <memory>
#include <span>
#include <vector>

#include "lockstep/core/snapshot.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

class Device;
class OnnxGraph;
struct DeviceRows;

/// A trained model that gives predictions, with the CPU's bits whatever device trained it. Any
/// thread may call it. Rows hold the features as a data set has them, and no row's result depends
/// on another.
class Predictor {
 public:
  virtual ~Predictor() = default;

  [[nodiscard]] virtual int features() const = 0;
  [[nodiscard]] virtual int outputs() const { return 1; }
  [[nodiscard]] virtual Loss loss() const { return Loss::kSquaredError; }
  /// The columns whose values must be categories.
  [[nodiscard]] virtual std::vector<int> categorical_columns() const { return {}; }
  /// The model as boosted trees, or null where it is not made of trees alone.
  [[nodiscard]] virtual const Forest* forest() const { return nullptr; }

  /// By [row][output]: predicted values, or for a classifier log odds.
  [[nodiscard]] virtual std::vector<float> margins(std::span<const float> rows) const = 0;
  /// The same for `count` rows in a device's memory, for a model with no categorical columns.
  [[nodiscard]] virtual std::vector<float> margins_on(Device& device, const DeviceRows& rows,
                                                      int count) const = 0;
  /// By [row][output]: predicted values, or for a classifier probabilities.
  [[nodiscard]] std::vector<float> predict(std::span<const float> rows) const {
    return predictions_of(margins(rows));
  }
  [[nodiscard]] std::vector<float> predictions_of(std::vector<float> values) const;
  /// The number that is traded, for each row's prediction: the value itself, or for a classifier
  /// the probability of the highest class less that of the lowest.
  [[nodiscard]] std::vector<double> signals(std::span<const float> predictions) const;

  /// By [feature][output]: how the margins of `row` change when that feature alone takes its value
  /// from `other`.
  [[nodiscard]] virtual std::vector<float> swap_effects(std::span<const float> row,
                                                        std::span<const float> other) const = 0;
  /// By [row][output][feature, and last the base]: terms that sum to the margin. The base is the
  /// same for every row.
  [[nodiscard]] virtual std::vector<double> contributions(std::span<const float> rows) const = 0;
  /// Adds the operators that take the value named `rows` to the margins, and returns their name.
  virtual std::string add_to(OnnxGraph& graph, const std::string& rows) const = 0;
};

using SharedPredictor = std::shared_ptr<const Predictor>;

/// Loads models of one kind, such as a fold's seeds, as one whose margins are the mean of theirs.
SharedPredictor load_predictor(std::span<const Snapshot> models);
inline SharedPredictor load_predictor(const Snapshot& model) { return load_predictor({&model, 1}); }

/// Turns one row's margins into what `Predictor::predict` gives.
void margins_to_prediction(Loss loss, std::span<float> margins);

}  // namespace lockstep
