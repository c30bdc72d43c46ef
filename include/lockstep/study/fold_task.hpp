#pragma once

#include <functional>
#include <vector>

#include "lockstep/eval/decisions.hpp"

namespace lockstep {

/// What validation chose in a fold whose members have all ended.
struct FoldChoice {
  int fold = 0;
  int trial = 0;
  int variant = 0;
};

/// A fold to score, on any rank.
struct FoldTask {
  FoldChoice choice;
  /// By seed: the decisions on the test, which are empty where its rank has not made them.
  std::vector<Decisions> decisions;
};

/// Gives one seed's model, of the fold in hand. Several threads may call it at once.
using ReadModel = std::function<Snapshot(int seed)>;
/// Sends the root the next part of a fold's scores, and waits while the root is behind.
using SendScores = std::function<void(const Snapshot& part)>;
/// On the root: waits for the next part of a fold's scores.
using ReceiveScores = std::function<Snapshot()>;
/// Scores a fold on another rank than the root.
using ScoreForRoot = std::function<void(FoldTask, const ReadModel&, const SendScores&)>;

}  // namespace lockstep
