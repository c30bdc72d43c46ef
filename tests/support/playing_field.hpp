#pragma once

#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/training_market.hpp"
#include "support/reference_network.hpp"
#include "support/scratch.hpp"

namespace lockstep::inline support {

/// A small training market on a device, and the same rows on the host to check results against.
struct PlayingField {
  static constexpr int kFeatures = 51;

  PlayingField(Backend opened, MarketSettings market_settings, LearnSettings learn);

  /// What the networks see of a state.
  [[nodiscard]] std::vector<double> input_of(const Observation& state) const;
  /// One step of the scoring simulator.
  Outcome<double> trade(int position, int action, Account<double>& account) const;

  Scratch scratch;
  Backend backend;
  Dataset data;
  Window window{{{64, 400}}, 1000};
  MarketSettings rules;
  LearnSettings settings;
  LearnerInputs inputs{backend, data, window, rules, settings};
  TrainingMarket market{inputs, make_data<EpisodeData>(inputs)};
  Tape tape = read_tape(data, {0, window.rows[0]}, rules);
  std::vector<float> normalised{tape.features.begin(), tape.features.end()};
};

}  // namespace lockstep::inline support
