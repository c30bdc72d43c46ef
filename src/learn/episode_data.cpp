#include "lockstep/learn/episode_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

void check_lanes(const LearnerInputs& inputs, const EpisodePlan& plan) {
  const int lanes = inputs.settings.agent.lanes;
  if (const int ranks = inputs.backend.world.size(); ranks > lanes)
    throw InputError(
        fmt::format("more ranks than lanes: {} ranks, and --lanes is {}", ranks, lanes));
  if (plan.starts() < lanes) {
    throw InputError(
        fmt::format("{}: too few bars: its {} for training give {} episode starts, and --lanes {} "
                    "needs one each",
                    inputs.data.name(), plan.positions(), plan.starts(), lanes));
  }
}

}  // namespace

EpisodeData::EpisodeData(const LearnerInputs& inputs)
    : plan_(inputs.training, inputs.market.episode_length, inputs.settings.agent.lanes) {
  check_lanes(inputs, plan_);
  const World& world = inputs.backend.world;
  const Range lanes = shard(inputs.settings.agent.lanes, world.size(), world.rank());
  const Range reach = plan_.reach(lanes);
  const std::vector<RowBlock> places =
      cut_into_blocks(rows_at(inputs.training.parts(), reach), rows_in_a_block(inputs.data));
  std::vector<Block> blocks = read(inputs, places, plan_.owned(lanes).size());
  fit(inputs, blocks);

  Device& device = *inputs.backend.device;
  features_ = FeatureTable(device, reach, inputs.data.feature_count(), inputs.bars);
  moves_ = ReadOnly<Move<float>>(device, reach.size(), inputs.bars, "prices");
  stretches_ = Buffer(device, plan_.stretches());
  parallel_items(device.threads(), std::ssize(blocks), [&](std::int64_t i) {
    const Block block = std::move(blocks[i]);
    std::vector<float> rows(block.features.begin(), block.features.end());
    normalisation_.apply(rows);
    features_.write(places[i].position, rows);
    moves_.write(places[i].position, block.moves);
  });
}

std::vector<EpisodeData::Block> EpisodeData::read(const LearnerInputs& inputs,
                                                  std::span<const RowBlock> places,
                                                  std::int64_t owned) {
  std::vector<Block> blocks(places.size());
  const auto accounts = static_cast<double>(inputs.training.parts().size());
  parallel_items(inputs.backend.device->threads(), std::ssize(places), [&](std::int64_t i) {
    const Tape tape = read_tape_block(inputs.data, places[i], inputs.market);
    Block& block = blocks[i];
    block.features = tape.features;
    block.moves.resize(tape.size());
    std::ranges::transform(tape.moves, block.moves.begin(),
                           [&](const Move<double>& move) { return narrowed(move, accounts); });
    block.returns.resize(std::clamp<std::int64_t>(owned - places[i].position, 0, tape.size()));
    for (std::size_t row = 0; row < block.returns.size(); ++row)
      block.returns[row] = std::log(block.moves[row].close);
    std::atomic_ref(digest_) += tape.digest(std::ssize(block.returns));
  });
  digest_ = inputs.backend.world.sum(digest_);
  return blocks;
}

void EpisodeData::fit(const LearnerInputs& inputs, std::span<const Block> blocks) {
  const int columns = inputs.data.feature_count();
  const int threads = inputs.backend.device->threads();
  std::vector<std::span<const float>> features;
  std::vector<std::span<const float>> returns;
  for (const Block& block : blocks) {
    features.push_back(block.features.first(block.returns.size() * columns));
    returns.emplace_back(block.returns);
  }
  normalisation_ = fit_normalisation(inputs.backend.world, features, columns, threads);
  const float scale = fit_normalisation(inputs.backend.world, returns, 1, threads).scale[0];
  if (scale > 0) per_move_ = scale;
}

}  // namespace lockstep
