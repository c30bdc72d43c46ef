// What a study is to train, and what came of each member.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/config/json.hpp"
#include "lockstep/eval/validation.hpp"
#include "lockstep/store/checkpoint.hpp"

namespace lockstep {

/// One model of a study. Its fold, trial and seed count from 0.
struct Member {
  /// The `trial` of a refit until its fold's validation has chosen one.
  static constexpr int kUnchosen = -1;

  int fold = 0;
  int trial = 0;
  int seed = 0;  ///< The offset from the study's first seed.
  bool is_refit = false;
  int surrogate = 0;  ///< The surrogate's number, from 1; 0 for the real bars.

  /// The name of the member's folder.
  [[nodiscard]] std::string name() const;
  /// The surrogate's number in a name that `name()` gave.
  static int surrogate_in(std::string_view name);
};

/// study.json. It is written before any training, so no member holds what the others depend on.
struct Manifest {
  SettingValues settings;
  std::string data_hash;
  int schedule_length = 0;  ///< The iterations that the study was started with.
  /// The summary, the model and the report are those of the members as they stand.
  bool is_reported = false;
  std::vector<Member> members;

  [[nodiscard]] Json json() const;
  static Manifest from(const Json& json);
};

/// What is kept of the surrogates that have been scored, which are the first so many.
struct SurrogateScores {
  struct Score {
    double sharpe = 0;
    std::int64_t iterations = 0;  ///< The iterations of all the surrogate's members together.
    std::string fingerprint;
  };

  /// Names the real study as it stood. The scores are of no use to it once it has trained on.
  std::string study;
  std::vector<Score> scores;

  [[nodiscard]] Json json() const;
  static SurrogateScores from(const Json& json);
};

/// How far a member has come. Once it has ended, that is its result.json.
struct MemberResult {
  int iteration = 0;
  bool is_finished = false;
  std::string fingerprint;
  std::string path;          ///< The name of the kernels that trained the member.
  int chosen_iteration = 0;  ///< The iteration of the model to score.
  bool is_scored = false;    ///< True once `validated` has been worked out.
  /// The result on validation in each of the study's variants of trading.
  std::vector<Validated> validated;
  std::string divergence;  ///< What went wrong in the iteration after `iteration`.

  SettingValues choices;  ///< What validation chose for the model to score, beside its iteration.

  /// The result of a member in this state, not yet scored.
  static MemberResult of(const RunState& state);
  [[nodiscard]] bool has_diverged() const { return !divergence.empty(); }
  [[nodiscard]] bool has_ended() const { return has_diverged() || (is_finished && is_scored); }
  [[nodiscard]] bool has_begun() const { return iteration > 0 || has_diverged(); }

  [[nodiscard]] Json json() const;
  static MemberResult from(const Json& json);
};

}  // namespace lockstep
