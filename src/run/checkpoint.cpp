#include "lockstep/run/checkpoint.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/run/run_folder.hpp"

namespace lockstep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, settings, path, data_digest, schedule_length,
                                   iteration, metrics_bytes, chosen_iteration, chosen_score)

namespace {

Snapshot read_arrays(const std::filesystem::path& path) {
  const Hdf5File file = Hdf5File::open(path);
  if (const auto version = file.attribute("format_version"); version > kRunVersion) {
    throw InputError(fmt::format("{}: a later Lockstep wrote it, in format {}", file.name(),
                                 version.value_or(0)));
  }
  Snapshot arrays;
  for (const std::string& name : file.list_arrays()) arrays.put(name, file.read<std::byte>(name));
  return arrays;
}

Snapshot broadcast(const World& world, Snapshot arrays) {
  auto next = arrays.arrays().begin();
  for (auto left = world.sum(arrays.arrays().size()); left > 0; --left) {
    std::string name;
    std::vector<std::byte> bytes;
    if (world.is_root()) std::tie(name, bytes) = *next++;
    world.broadcast(name);
    world.broadcast(bytes);
    if (!world.is_root()) arrays.put(name, bytes);
  }
  return arrays;
}

}  // namespace

std::string RunState::fingerprint() const {
  return fmt::format("{:016x}", chosen.hash(latest.hash(0)));
}

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  Snapshot arrays;
  arrays.put("state", json_text(nlohmann::json(checkpoint.state), -1));
  arrays.put_folder("latest", checkpoint.state.latest);
  arrays.put_folder("chosen", checkpoint.state.chosen);
  arrays.put_folder("learner", checkpoint.learner);
  PendingFile pending(path);
  {
    Hdf5File file = Hdf5File::create(pending.path(), path);
    file.set_attribute("format_version", kRunVersion);
    for (const auto& [name, bytes] : arrays.arrays()) file.write(name, bytes);
    file.flush();
  }
  pending.commit();
}

Checkpoint read_checkpoint(const World& world, const std::filesystem::path& path) {
  const Snapshot arrays = broadcast(world, world.is_root() ? read_arrays(path) : Snapshot());
  Checkpoint checkpoint{nlohmann::json::parse(arrays.get<char>("state")).get<RunState>(),
                        arrays.folder("learner")};
  checkpoint.state.latest = arrays.folder("latest");
  checkpoint.state.chosen = arrays.folder("chosen");
  return checkpoint;
}

}  // namespace lockstep
