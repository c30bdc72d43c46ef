#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/core/metrics.hpp"
#include "lockstep/core/snapshot.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/device/read_only.hpp"
#include "lockstep/learn/settings.hpp"
#include "lockstep/market/settings.hpp"

namespace lockstep {

class LabelledRows;

/// What the members that learn from the same rows have in common. It is made once, and never
/// changes.
class TrainingData {
 public:
  virtual ~TrainingData() = default;
  /// A hash of the training data's rows, over all ranks.
  [[nodiscard]] virtual std::uint64_t digest() const = 0;
};

/// What the training loop needs of an algorithm. All ranks make the same calls in the same order.
class Learner {
 public:
  virtual ~Learner() = default;

  /// The name of the kernels that run. A fingerprint holds for one path.
  [[nodiscard]] virtual std::string path() const = 0;
  /// What else a user should know of how the learner runs.
  [[nodiscard]] virtual std::string remark() const { return ""; }
  /// The seconds that parts of the learner's start-up took.
  [[nodiscard]] virtual Metrics timings() const { return {}; }
  /// The steps in one iteration, over all ranks.
  [[nodiscard]] virtual std::int64_t steps_per_iteration() const = 0;
  /// How many such members should share their launches, so as to fill the device.
  [[nodiscard]] virtual int members_that_fill() const { return 1; }

  // An iteration is three calls, so that the second can be made for many members at once.
  /// `iteration` counts from 0. `progress` runs from 0 to 1 over the schedules' length.
  virtual void begin_iteration(int /*iteration*/, double /*progress*/) {}
  /// The work that is the same in every iteration, for `Device::record`. Null where there is none.
  [[nodiscard]] virtual Device::Work recordable_work() { return nullptr; }
  /// Finishes an iteration and returns its metrics. It may throw Diverged.
  virtual Metrics end_iteration() = 0;

  /// True once further iterations would change nothing.
  [[nodiscard]] virtual bool has_converged() const { return false; }
  /// Whether the learner itself keeps the best on validation, so its latest model is the one to
  /// use.
  [[nodiscard]] virtual bool keeps_best() const { return false; }

  /// Returns a function that gives the model as it is now, however far training goes on.
  [[nodiscard]] virtual std::function<Snapshot()> keep_model() const = 0;
  [[nodiscard]] Snapshot model() const { return keep_model()(); }
  /// The present model's score on validation, where that is its loss and not its trading.
  [[nodiscard]] virtual std::optional<ValidationScore> validation_loss() const {
    return std::nullopt;
  }

  /// A forecaster's present predictions for this rank's validation rows.
  [[nodiscard]] virtual std::vector<float> validation_predictions() const { return {}; }

  /// All that later iterations depend on, in a form that no rank count shows in. It is complete on
  /// the root alone.
  [[nodiscard]] virtual Snapshot save() const = 0;
  virtual void restore(const Snapshot& saved) = 0;
};

/// What a learner and its data are made from. A rank reads its own share of the training window.
struct LearnerInputs {
  const Backend& backend;
  const Dataset& data;
  const Window& training;
  const MarketSettings& market;
  const LearnSettings& settings;
  Window validation = {};
  Residence bars = Residence::kDevice;  ///< Where an agent keeps its bars.
  /// The device is far from full, so the data need not wait to see what is left.
  bool has_room = false;
  /// Labelled rows that several forecasters share; otherwise null.
  std::shared_ptr<LabelledRows> rows = {};
};

using SharedData = std::shared_ptr<const TrainingData>;

}  // namespace lockstep
