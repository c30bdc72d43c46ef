#include "lockstep/store/archive.hpp"

#include <fmt/format.h>

#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/hdf5_file.hpp"

namespace lockstep {

void write_archive(const std::filesystem::path& path, const Snapshot& arrays) {
  PendingFile pending(path);
  {
    Hdf5File file = Hdf5File::create(pending.path(), path);
    file.set_attribute("format_version", kRunVersion);
    file.set_attribute("checksum", static_cast<std::int64_t>(arrays.hash(0)));
    for (const auto& [name, array] : arrays.arrays()) file.write(name, array.bytes);
    file.flush();
  }
  pending.commit();
}

Snapshot read_archive(const std::filesystem::path& path, const char* only) {
  const Hdf5File file = Hdf5File::open(path);
  if (const auto version = file.attribute("format_version"); version > kRunVersion) {
    throw LaterFormat(fmt::format("{}: a later Lockstep wrote it, in format {}", file.name(),
                                  version.value_or(0)));
  }
  Snapshot arrays;
  if (only != nullptr) {
    arrays.put(only, file.read<std::byte>(only));
    return arrays;
  }
  for (const std::string& name : file.list_arrays()) arrays.put(name, file.read<std::byte>(name));
  if (file.attribute("checksum") != static_cast<std::int64_t>(arrays.hash(0)))
    throw InputError(file.name() + ": its checksum is wrong");
  return arrays;
}

void check_replaceable(const std::filesystem::path& path) {
  if (exists(path) && (!is_regular_file(path) || Hdf5File::is_hdf5(path))) {
    throw InputError(path.string() +
                     ": it is a data set, a model or no plain file, so it is not replaced");
  }
}

Snapshot broadcast(const World& world, Snapshot arrays) {
  if (world.size() == 1) return arrays;
  auto next = arrays.arrays().begin();
  for (auto left = world.sum(arrays.arrays().size()); left > 0; --left) {
    std::string name;
    std::vector<std::byte> bytes;
    if (world.is_root()) {
      name = next->first;
      bytes.assign(next->second.bytes.begin(), next->second.bytes.end());
      ++next;
    }
    world.broadcast(name);
    world.broadcast(bytes);
    if (!world.is_root()) arrays.put(name, std::move(bytes));
  }
  return arrays;
}

}  // namespace lockstep
