#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/core/text.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/model/model.hpp"

namespace lockstep {

/// What a learner's settings ask of the study that trains it.
struct Demands {
  int lanes = 0;  ///< The most ranks that can share one member; 0 for any number.
  /// On a GPU, members of one `shape` train in the same kernel launches.
  bool shares_launches = false;
  /// The data can stream from host memory. `prepare` then ends its last collective before it takes
  /// device memory, and `make` has none, so that all ranks can hear of one that has run out.
  bool can_stream = false;
  bool grows_with_rows = false;  ///< A member's device memory is in proportion to its rows.
  /// The settings that `prepare` depends on, as text. Trials with equal texts share their data.
  std::string data = {};
  /// The settings that decide the learner's kernels and their grids, as text. Where one is left
  /// out, the device finds that out, and only speed is lost.
  std::string shape = {};
};

/// The sizes that a learner's memory depends on, for the largest fold.
struct Workload {
  std::size_t training = 0;    ///< Training rows, over all ranks.
  std::size_t validation = 0;  ///< Validation rows, over all ranks.
  int features = 0;
  std::size_t ranks = 1;  ///< The ranks that share a member.
  bool is_root = true;
  /// Bytes to keep one row that was read; 0 where the data is loaded.
  std::size_t read_bytes = 0;
  /// Bytes of the blocks of rows that all threads are reading at a time.
  std::size_t in_hand_bytes = 0;

  [[nodiscard]] std::size_t row_bytes() const { return sizeof(float) * features; }
};

/// Bytes of a rank's host memory that grow with the data, apart from a device's own buffers.
struct MemoryNeeds {
  std::size_t fold = 0;    ///< Bytes to load a fold, and to keep it.
  std::size_t member = 0;  ///< Bytes to validate and to checkpoint one member.
  /// Bytes of the buffers that a CPU cannot do without, or that a GPU may leave on the host.
  std::size_t least_on_device = 0;
};

/// One row of the registry: all that the rest of Lockstep knows of a learner.
struct Algorithm {
  std::string name;
  Output output;
  /// Makes what the members of a fold share. All ranks must call it together.
  SharedData (*prepare)(const LearnerInputs&);
  std::unique_ptr<Learner> (*make)(const LearnerInputs&, const SharedData&);
  Demands (*demands)(const LearnSettings&);
  MemoryNeeds (*memory)(const LearnSettings&, const Workload&);
  /// The defaults that differ from those of the settings' fields, on bars and on a plain table.
  SettingValues on_bars = {};
  SettingValues on_tables = {};
  bool is_iterative = true;  ///< False for a model that is solved in one step.
  /// The learner has no label, and its predictions are scores for the rule of --portfolio learnt.
  bool learns_book = false;

  [[nodiscard]] bool gives_predictions() const { return output == Output::kPredictions; }
};

/// For `Algorithm::prepare`: the data is made by its constructor.
template <class Data>
SharedData make_data(const LearnerInputs& inputs) {
  return std::make_shared<Data>(inputs);
}

/// For `Algorithm::make`: the learner is made by its constructor.
template <class Kind>
std::unique_ptr<Learner> make_learner(const LearnerInputs& inputs, const SharedData& data) {
  return std::make_unique<Kind>(inputs, data);
}

const std::vector<Algorithm>& algorithms();
const Algorithm& find_algorithm(const std::string& name);
/// The names of all learners, or of those whose models give `output`.
std::vector<std::string> algorithm_names(std::optional<Output> output = {});
/// The names of the learners that predict a label.
std::vector<std::string> forecaster_names();

}  // namespace lockstep
