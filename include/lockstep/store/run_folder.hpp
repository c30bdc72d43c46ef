#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "lockstep/config/json.hpp"
#include "lockstep/store/checkpoint.hpp"
#include "lockstep/store/stored_model.hpp"

namespace lockstep {

/// The files of a run. One rank uses them. A study keeps each model that it trains as a run of its
/// own, under members/.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path root) : root_(std::move(root)) {}

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  /// All three count from 0.
  [[nodiscard]] RunFolder member(int fold, int trial, int seed) const;
  [[nodiscard]] std::vector<RunFolder> members() const;

  /// True where nothing is there yet, or an empty folder.
  [[nodiscard]] bool is_vacant() const;
  [[nodiscard]] bool holds_run() const;
  /// Oldest first.
  [[nodiscard]] std::vector<std::filesystem::path> checkpoints() const;
  [[nodiscard]] std::optional<Json> summary() const;
  [[nodiscard]] StoredModel model() const;
  [[nodiscard]] std::vector<Json> metrics() const;

  /// Creates the folder, and keeps other jobs out of it for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> lock() const;
  /// Stores the settings, and removes the results of an earlier job.
  void begin(const SettingValues& settings) const;
  /// Removes what an earlier run trained.
  void forget_training() const;
  /// Whatever an earlier job wrote after `state` goes.
  void rewind_to(const RunState& state) const;
  /// Returns the file's new length.
  [[nodiscard]] std::int64_t append_metrics(const Json& line) const;
  void write_metrics(std::span<const Json> lines) const;
  void add_checkpoint(const Checkpoint& checkpoint) const;
  void write_model(const StoredModel& model) const;
  void write_summary(const Json& summary) const;

  static constexpr const char* kEquity = "equity.csv";
  static constexpr const char* kEquityBySymbol = "equity_by_symbol.csv";
  static constexpr const char* kTrades = "trades.csv";
  static constexpr const char* kReport = "report.html";

 private:
  std::filesystem::path root_;
};

/// Writes a run's model for other programs, and returns a line that says what the file is.
std::string export_model(const RunFolder& run, const std::filesystem::path& output);

}  // namespace lockstep
