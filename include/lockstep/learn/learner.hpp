#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/core/snapshot.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/device/read_only.hpp"
#include "lockstep/eval/holdout.hpp"
#include "lockstep/learn/settings.hpp"

namespace lockstep {

/// Named figures of one iteration. They are the same at any rank count.
using Metrics = std::vector<std::pair<std::string, double>>;

/// How a model does on validation.
struct ValidationScore {
  double score = 0;  ///< Higher is better.
  Metrics metrics;   ///< The first is like the first of an iteration's.
};

/// By a model's trading.
ValidationScore score_of(const Measures& measures);

/// A verdict on its way. It may be worked out beside the training.
struct PendingValidation {
  std::shared_future<Holdout::Results> trading;  ///< This rank's part, where there is one.
  std::function<ValidationScore()> verdict;      ///< Collective; it waits for that.
  std::function<Snapshot()> model;  ///< The one that is judged, however far training has gone on.
};

/// What the training loop needs of an algorithm. All ranks make the same calls in the same order.
class Learner {
 public:
  virtual ~Learner() = default;

  /// The kernels that run. A fingerprint holds for one path.
  [[nodiscard]] virtual std::string path() const = 0;
  /// What else a user should know of how it runs.
  [[nodiscard]] virtual std::string remark() const { return ""; }
  /// Parts of its start-up, in seconds.
  [[nodiscard]] virtual Metrics timings() const { return {}; }
  /// Over all ranks.
  [[nodiscard]] virtual std::int64_t steps_per_iteration() const = 0;
  /// A hash of the rows that it learns from.
  [[nodiscard]] virtual std::uint64_t data_digest() const = 0;

  /// `iteration` counts from 0. `progress` runs from 0 to 1 over the schedules' length.
  virtual Metrics iterate(int iteration, double progress) = 0;

  /// The present model.
  [[nodiscard]] virtual Snapshot model() const = 0;
  [[nodiscard]] virtual PendingValidation validate() const = 0;
  /// Adds to one of its models whatever else that needs in order to trade. It may judge it afresh.
  virtual std::optional<ValidationScore> finish(Snapshot& /*model*/) const { return std::nullopt; }

  /// All that later iterations depend on, in a form that no rank count shows in. It is complete on
  /// the root alone.
  [[nodiscard]] virtual Snapshot save() const = 0;
  virtual void restore(const Snapshot& saved) = 0;
};

/// What a learner is made from. It reads its own share of the training window.
struct LearnerInputs {
  const Backend& backend;
  const Dataset& data;
  const Window& training;
  const MarketSettings& market;
  const LearnSettings& settings;
  Window validation = {};
  const Holdout* holdout = nullptr;     ///< Of the validation window; null for a plain table.
  Residence bars = Residence::kDevice;  ///< An agent's.
};

/// The bars after a row that its label for trees depends on.
int label_reach(const BoostingSettings& settings, const MarketSettings& market);

std::unique_ptr<Learner> make_ppo(const LearnerInputs& inputs);
std::unique_ptr<Learner> make_dqn(const LearnerInputs& inputs);
std::unique_ptr<Learner> make_gbdt(const LearnerInputs& inputs);

}  // namespace lockstep
