#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include <array>
#include <map>
#include "lockstep/store/member_folder.hpp"
#include "lockstep/store/stored_model.hpp"

namespace lockstep {

/// The files of a run. Only the root uses them. A lone model trains in the folder itself, and a
/// study's in members/. Nothing is deleted until its replacement is whole.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path root) : root_(std::move(root)) {}

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] MemberFolder lone_member() const { return MemberFolder(root_); }
  [[nodiscard]] MemberFolder member(const Member& member) const;

  /// True where nothing is there yet, or a folder with nothing but what a killed job was writing.
  [[nodiscard]] bool is_vacant() const;
  /// Whether the folder holds a run, by what its files say and not by their names.
  [[nodiscard]] bool holds_run() const;
  /// Reads study.json. None in a run of format 1, and where the file is damaged.
  [[nodiscard]] std::optional<Manifest> manifest() const;
  /// The manifest, or else what a checkpoint or config.ini tells of it: no hash and no members.
  /// None where nothing does.
  [[nodiscard]] std::optional<Manifest> recover_manifest() const;
  /// Reads summary.json. None where it is absent, or the members have trained on since.
  [[nodiscard]] std::optional<Json> summary() const;
  [[nodiscard]] StoredModel model() const;
  /// The latest iteration at which any member has a checkpoint, or 0.
  [[nodiscard]] int furthest_iteration() const;
  /// The folders of surrogates' members, by surrogate.
  [[nodiscard]] std::multimap<int, MemberFolder> surrogate_members() const;
  /// Reads surrogates.json. There are no scores where it is absent, damaged, or of another `study`.
  [[nodiscard]] SurrogateScores surrogate_scores(const std::string& study) const;

  /// Creates the folder, and keeps other jobs out of it for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> lock() const;
  /// Waits until no other job has its turn in the folder. This one's lasts as long as the result.
  /// It leaves no file, and does not wait where a folder cannot be locked.
  [[nodiscard]] std::shared_ptr<void> await_turn() const;
  void write_manifest(const Manifest& manifest) const;
  void write_summary(const Json& summary) const;
  /// Writes surrogates.json, and then removes the members of the surrogates that have a score.
  void write_surrogate_scores(const SurrogateScores& scores) const;

  // What a new run replaces waits in superseded/ until that run has its model.
  void set_training_aside() const;
  void set_aside(const std::vector<const char*>& names) const;
  void remove_superseded() const;

  static constexpr const char* kMembers = "members";
  static constexpr const char* kSummary = "summary.json";
  static constexpr const char* kBacktest = "backtest.json";
  static constexpr const char* kModel = "model.h5";
  static constexpr const char* kEquity = "equity.csv";
  static constexpr const char* kEquityBySymbol = "equity_by_symbol.csv";
  static constexpr const char* kTrades = "trades.csv";
  static constexpr const char* kPredictions = "predictions.csv";
  static constexpr const char* kWeights = "weights.csv";
  static constexpr const char* kReport = "report.html";
  static constexpr const char* kManifest = "study.json";
  static constexpr const char* kSurrogateScores = "surrogates.json";
  /// The files of a run or a backtest, and of their members, but for HDF5 and CSV files.
  static constexpr std::array kRecords{kSummary,
                                       kBacktest,
                                       kReport,
                                       kManifest,
                                       kSurrogateScores,
                                       MemberFolder::kConfiguration,
                                       MemberFolder::kMetrics,
                                       MemberFolder::kEvents,
                                       MemberFolder::kResult};

 private:
  [[nodiscard]] std::filesystem::path next_superseded() const;

  std::filesystem::path root_;
};

}  // namespace lockstep
