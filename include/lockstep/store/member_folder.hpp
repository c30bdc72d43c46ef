#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include <istream>
#include "lockstep/store/manifest.hpp"

namespace lockstep {

/// One line of metrics.jsonl.
struct LoggedIteration {
  int iteration = 0;
  Metrics training;
  Metrics validation;  ///< Empty in an iteration that was not validated.
};

/// Reads lines of metrics.jsonl, and passes over any that is damaged.
std::vector<LoggedIteration> read_logged_iterations(std::istream&& lines);

/// The files of one model's training: its settings, metrics, checkpoints and result. Only the root
/// uses them.
class MemberFolder {
 public:
  explicit MemberFolder(std::filesystem::path root) : root_(std::move(root)) {}

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  /// The paths of the checkpoints, oldest first.
  [[nodiscard]] std::vector<std::filesystem::path> checkpoints() const;
  [[nodiscard]] std::filesystem::path checkpoint(int iteration) const;
  /// The iteration of the latest checkpoint, or 0.
  [[nodiscard]] int last_iteration() const;
  /// The state in the latest checkpoint that can be read, without its models.
  [[nodiscard]] std::optional<RunState> peek() const;
  /// The settings in config.ini. Empty where the file is not Lockstep's.
  [[nodiscard]] SettingValues configuration() const;
  /// Reads result.json. None where it is absent or damaged, since it can be worked out again.
  [[nodiscard]] std::optional<MemberResult> result() const;
  [[nodiscard]] std::vector<LoggedIteration> metrics() const;

  /// Creates the folder, and clears it of what a killed job was writing.
  void tidy() const;
  void write_configuration(const SettingValues& settings, Sync sync) const;
  /// Drops what an earlier job logged after this iteration.
  void rewind_to(int iteration) const;
  /// Appends whole lines to metrics.jsonl, and their records to TensorBoard's file.
  void append_metrics(const std::string& lines, const std::string& events) const;
  /// Adds this iteration's checkpoint. `write` makes the file at the path that it is given.
  void add_checkpoint(int iteration,
                      const std::function<void(const std::filesystem::path&)>& write) const;
  void write_result(const MemberResult& result) const;

  static constexpr const char* kConfiguration = "config.ini";
  /// The text with which config.ini begins.
  static constexpr std::string_view kConfigurationTitle = "# A Lockstep run";
  static constexpr const char* kMetrics = "metrics.jsonl";
  static constexpr const char* kEvents = "events.out.tfevents.lockstep";
  static constexpr const char* kResult = "result.json";
  static constexpr const char* kCheckpoints = "checkpoints";

 private:
  std::filesystem::path root_;
};

}  // namespace lockstep
