#pragma once

#include "lockstep/core/snapshot.hpp"
#include "lockstep/data/normalisation.hpp"
#include "lockstep/market/holdout.hpp"
#include "lockstep/nn/networks.hpp"

namespace lockstep {

/// An agent's model: its networks, of which the first ranks the actions, and its normalisation.
Snapshot policy_model(const Networks& networks, const Normalisation& normalisation);

/// Takes the action that the model ranks first, in float on the CPU whatever device trained it.
Strategy greedy_strategy(const Snapshot& model, double spread);

}  // namespace lockstep
