#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>

#include "lockstep/config/setting.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/store/archive.hpp"

namespace lockstep {

/// Where a run stands, apart from its learner's own state.
struct RunState {
  SettingValues settings;
  SettingValues study_settings;                 ///< Of the command, which may train many such runs.
  std::string path;                             ///< The learner's kernels.
  std::array<std::uint64_t, 3> data_digests{};  ///< Of training, validation and test.
  int schedule_length = 0;                      ///< The iterations that the run was started with.
  int iteration = 0;                            ///< Those that are done.
  std::int64_t metrics_bytes = 0;
  Snapshot latest;

  int chosen_iteration = 0;
  ValidationScore chosen_verdict;
  Snapshot chosen;  ///< The best model on validation; empty before the first.

  [[nodiscard]] const Snapshot& model_to_score() const { return chosen.empty() ? latest : chosen; }
  [[nodiscard]] std::string fingerprint() const;
  /// All its iterations are done, or it has stopped early.
  [[nodiscard]] bool is_finished() const;
};

struct Checkpoint {
  RunState state;
  Snapshot learner;
};

/// The file appears whole or not at all.
void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);

/// The root reads the last of its `paths` that is whole, warns of those after it, and gives it to
/// every rank. There is none where it has no paths.
std::optional<Checkpoint> read_checkpoint(const World& world,
                                          std::span<const std::filesystem::path> paths);
/// Likewise, but it reads no more than it needs, and warns of nothing.
SettingValues read_study_settings(const World& world, std::span<const std::filesystem::path> paths);

}  // namespace lockstep
