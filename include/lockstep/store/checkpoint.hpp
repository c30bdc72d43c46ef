#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>

#include "lockstep/config/setting.hpp"
#include "lockstep/learn/early_stopping.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/store/archive.hpp"

namespace lockstep {

/// Where a member stands, apart from its learner's own state.
struct RunState {
  SettingValues settings;
  SettingValues study_settings;  ///< The settings of the command, which may train many members.
  std::string path;              ///< The name of the learner's kernels.
  /// Hashes of the training, validation and test data.
  std::array<std::uint64_t, 3> data_digests{};
  int schedule_length = 0;  ///< The iterations that the run was started with.
  int iteration = 0;        ///< The number of iterations that are done.
  Snapshot latest;  ///< The newest model. A checkpoint that has a chosen one keeps only its hash.
  std::uint64_t latest_hash = 0;

  bool has_converged = false;
  BestIteration best;
  ValidationScore chosen_score;
  Snapshot chosen;  ///< The best model on validation; empty before the first.

  [[nodiscard]] const Snapshot& model_to_score() const { return chosen.empty() ? latest : chosen; }
  [[nodiscard]] std::string fingerprint() const;
  /// Whether all the member's iterations are done, or it has stopped early.
  [[nodiscard]] bool is_finished() const;
};

struct Checkpoint {
  RunState state;
  /// The learner's own state. It is empty in the only checkpoint of a study's member that was quick
  /// to train, which repeats its iterations if it is resumed.
  Snapshot learner;

  /// The checkpoint as the arrays that its file holds.
  [[nodiscard]] Snapshot arrays() const;
  static Checkpoint from(const Snapshot& arrays);
};

/// The arrays of the last of `paths` that is whole, with a warning of those after it. They are
/// empty where there are no paths.
Snapshot read_last_checkpoint(std::span<const std::filesystem::path> paths);

/// Reads a checkpoint's state, without its models. None where the file is not a checkpoint of
/// Lockstep's, or is damaged.
std::optional<RunState> peek_at_checkpoint(const std::filesystem::path& path);

}  // namespace lockstep
