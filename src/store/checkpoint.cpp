#include "lockstep/store/checkpoint.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/store/run_folder.hpp"

namespace lockstep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValidationScore, score, metrics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, settings, study_settings, path, data_digests,
                                   schedule_length, iteration, metrics_bytes, chosen_iteration,
                                   chosen_verdict)

namespace {

RunState state_of(const Snapshot& arrays) {
  return nlohmann::json::parse(arrays.get<char>("state")).get<RunState>();
}

struct LastWhole {
  Snapshot arrays;
  std::vector<std::string> damage;  ///< Of the checkpoints after it.
};

LastWhole read_last_whole(std::span<const std::filesystem::path> paths, const char* only) {
  std::vector<std::string> damage;
  for (; !paths.empty(); paths = paths.first(paths.size() - 1)) {
    try {
      return {read_archive(paths.back(), only), damage};
    } catch (const LaterFormat&) {
      throw;
    } catch (const InputError& error) {
      if (paths.size() == 1)
        throw InputError(
            fmt::format("no checkpoint is whole: {}; --overwrite starts again", error.what()));
      damage.emplace_back(error.what());
    }
  }
  return {};
}

}  // namespace

std::string RunState::fingerprint() const {
  return fmt::format("{:016x}", chosen.hash(latest.hash(0)));
}

bool RunState::is_finished() const {
  const auto patience = settings.find("early-stopping-rounds");
  const int rounds = patience != settings.end() ? std::stoi(patience->second) : 0;
  const bool has_stalled =
      rounds > 0 && chosen_iteration > 0 && iteration - chosen_iteration >= rounds;
  return has_stalled || iteration >= std::stoi(settings.at("iterations"));
}

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  Snapshot arrays;
  arrays.put("state", json_text(nlohmann::json(checkpoint.state), -1));
  arrays.put_folder("latest", checkpoint.state.latest);
  arrays.put_folder("chosen", checkpoint.state.chosen);
  arrays.put_folder("learner", checkpoint.learner);
  write_archive(path, arrays);
}

SettingValues read_study_settings(const World& world,
                                  std::span<const std::filesystem::path> paths) {
  const Snapshot arrays =
      broadcast(world, world.is_root() ? read_last_whole(paths, "state").arrays : Snapshot());
  return arrays.empty() ? SettingValues() : state_of(arrays).study_settings;
}

std::optional<Checkpoint> read_checkpoint(const World& world,
                                          std::span<const std::filesystem::path> paths) {
  LastWhole found = world.is_root() ? read_last_whole(paths, nullptr) : LastWhole();
  for (const std::string& cause : found.damage)
    fmt::print(stderr, "warning: a checkpoint is damaged, so the one before it is used: {}\n",
               cause);
  const Snapshot arrays = broadcast(world, std::move(found.arrays));
  if (arrays.empty()) return std::nullopt;
  Checkpoint checkpoint{state_of(arrays), arrays.folder("learner")};
  checkpoint.state.latest = arrays.folder("latest");
  checkpoint.state.chosen = arrays.folder("chosen");
  return checkpoint;
}

}  // namespace lockstep
