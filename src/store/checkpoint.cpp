#include "lockstep/store/checkpoint.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/config/json.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {

std::string RunState::fingerprint() const {
  return fmt::format("{:016x}", chosen.hash(latest_hash));
}

bool RunState::is_finished() const {
  const auto patience = settings.find("early-stopping-rounds");
  const int rounds = patience != settings.end() ? std::stoi(patience->second) : 0;
  return has_converged || best.has_stalled(iteration, rounds) ||
         iteration >= std::stoi(settings.at("iterations"));
}

Snapshot Checkpoint::arrays() const {
  const Json about{{"settings", state.settings},
                   {"study_settings", state.study_settings},
                   {"path", state.path},
                   {"data_digests", state.data_digests},
                   {"schedule_length", state.schedule_length},
                   {"iteration", state.iteration},
                   {"latest_hash", state.latest_hash},
                   {"converged", state.has_converged},
                   {"chosen_iteration", state.best.iteration},
                   {"chosen_merit", state.best.merit},
                   {"recent_scores", state.best.recent},
                   {"chosen_verdict", to_json(state.chosen_score)}};
  Snapshot arrays;
  arrays.put("state", json_text(about, -1));
  if (state.chosen.empty()) arrays.put_folder("latest", state.latest);
  arrays.put_folder("chosen", state.chosen);
  arrays.put_folder("learner", learner);
  return arrays;
}

Checkpoint Checkpoint::from(const Snapshot& arrays) {
  const Json about = Json::parse(arrays.text("state"));
  const ValidationScore score = score_from(about.at("chosen_verdict"));
  return {
      {.settings = about.at("settings"),
       .study_settings = about.at("study_settings"),
       .path = about.at("path"),
       .data_digests = about.at("data_digests"),
       .schedule_length = about.at("schedule_length"),
       .iteration = about.at("iteration"),
       .latest = arrays.folder("latest"),
       .latest_hash = about.contains("latest_hash") ? about.at("latest_hash").get<std::uint64_t>()
                                                    : arrays.folder("latest").hash(0),
       .has_converged = about.value("converged", false),
       .best = {about.at("chosen_iteration"), about.value("chosen_merit", score.score),
                about.value("recent_scores", std::vector<double>())},
       .chosen_score = score,
       .chosen = arrays.folder("chosen")},
      arrays.folder("learner")};
}

Snapshot read_last_checkpoint(std::span<const std::filesystem::path> paths) {
  for (std::vector<std::string> warnings; !paths.empty(); paths = paths.first(paths.size() - 1)) {
    try {
      Snapshot arrays = read_archive(paths.back());
      warn(warnings);
      return arrays;
    } catch (const LaterFormat&) {
      throw;
    } catch (const InputError& error) {
      if (paths.size() == 1) {
        throw InputError(
            fmt::format("no checkpoint is whole: {}; without {} that model starts again, and "
                        "--overwrite starts the run again",
                        error.what(), paths[0].parent_path().string()));
      }
      warnings.push_back(
          fmt::format("a checkpoint is damaged, so the one before it is used: {}", error.what()));
    }
  }
  return {};
}

std::optional<RunState> peek_at_checkpoint(const std::filesystem::path& path) {
  try {
    return Checkpoint::from(read_archive(path, "state")).state;
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace lockstep
