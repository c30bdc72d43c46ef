#include "lockstep/run/checkpoint.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "lockstep/run/run_folder.hpp"

namespace lockstep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, settings, path, data_digest, schedule_length,
                                   iteration, metrics_bytes, chosen_iteration, chosen_score)

std::string RunState::fingerprint() const {
  return fmt::format("{:016x}", chosen.hash(latest.hash(0)));
}

bool RunState::is_finished() const {
  const auto patience = settings.find("early-stopping-rounds");
  const int rounds = patience != settings.end() ? std::stoi(patience->second) : 0;
  const bool has_stalled = rounds > 0 && !chosen.empty() && iteration - chosen_iteration >= rounds;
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

Checkpoint read_checkpoint(const World& world, const std::filesystem::path& path) {
  const Snapshot arrays = broadcast(world, world.is_root() ? read_archive(path) : Snapshot());
  Checkpoint checkpoint{nlohmann::json::parse(arrays.get<char>("state")).get<RunState>(),
                        arrays.folder("learner")};
  checkpoint.state.latest = arrays.folder("latest");
  checkpoint.state.chosen = arrays.folder("chosen");
  return checkpoint;
}

}  // namespace lockstep
