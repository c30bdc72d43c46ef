#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "lockstep/run/checkpoint.hpp"
#include "lockstep/run/stored_model.hpp"

namespace lockstep {

using Json = nlohmann::ordered_json;

/// The files of a run. One rank uses them.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path root) : root_(std::move(root)) {}

  /// True where nothing is there yet, or an empty folder.
  [[nodiscard]] bool is_vacant() const;
  [[nodiscard]] bool holds_run() const;
  [[nodiscard]] std::optional<std::filesystem::path> latest_checkpoint() const;
  [[nodiscard]] std::optional<Json> summary() const;
  [[nodiscard]] StoredModel model() const;

  /// Makes the folder agree with `state`: whatever an earlier job wrote after it goes.
  void rewind_to(const RunState& state) const;
  /// Returns the file's new length.
  [[nodiscard]] std::int64_t append_metrics(const Json& line) const;
  void add_checkpoint(const Checkpoint& checkpoint) const;
  void write_model(const StoredModel& model) const;
  void write_summary(const Json& summary) const;

 private:
  /// By iteration, oldest first.
  [[nodiscard]] std::map<std::int64_t, std::filesystem::path> checkpoints() const;

  std::filesystem::path root_;
};

/// Text that is not UTF-8, as a file's name may be, is replaced and not refused.
std::string json_text(const Json& json, int indent);

}  // namespace lockstep
