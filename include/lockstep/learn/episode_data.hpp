#pragma once

#include "lockstep/data/episodes.hpp"
#include "lockstep/data/normalisation.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/market/tape.hpp"
#include "lockstep/nn/feature_table.hpp"

namespace lockstep {

/// The training rows that a rank's lanes can reach, normalised and on its device. All agents of a
/// fold read them.
class EpisodeData final : public TrainingData {
 public:
  explicit EpisodeData(const LearnerInputs& inputs);

  [[nodiscard]] std::uint64_t digest() const override { return digest_; }
  [[nodiscard]] const EpisodePlan& plan() const { return plan_; }
  [[nodiscard]] const Normalisation& normalisation() const { return normalisation_; }
  /// One over the deviation of a bar's log return, or 1 where prices never move.
  [[nodiscard]] float per_move() const { return per_move_; }
  [[nodiscard]] const FeatureTable& features() const { return features_; }
  [[nodiscard]] std::span<const Move<float>> moves() const { return moves_.span(); }
  [[nodiscard]] std::span<const Stretch> stretches() const { return stretches_.span(); }

 private:
  struct Block {
    SharedArray<float> features;
    std::vector<Move<float>> moves;
    /// The returns of the rows that this rank answers for in statistics.
    std::vector<float> returns;
  };

  std::vector<Block> read(const LearnerInputs& inputs, std::span<const RowBlock> places,
                          std::int64_t owned);
  void fit(const LearnerInputs& inputs, std::span<const Block> blocks);

  EpisodePlan plan_;
  std::uint64_t digest_ = 0;
  Normalisation normalisation_;
  float per_move_ = 1;
  FeatureTable features_;
  ReadOnly<Move<float>> moves_;
  Buffer<Stretch> stretches_;
};

}  // namespace lockstep
